/* cJSON without its traps. In a parsed string U+0000 is held as the bytes C0 80, which valid UTF-8
 * never has: json_bytes turns it back, and the printer escapes it. Bad UTF-8 and lone surrogates
 * become U+FFFD. Keys are compared by case, and null counts as absent. A number with more digits
 * than a double holds keeps them in its `valuestring`, and is printed as it was written. */
#pragma once
#include <cjson/cJSON.h>

#include "base/error.h"
#include "base/strlist.h"

/* NULL unless the text is exactly one value. */
cJSON *json_parse(const char *text, size_t size);
cJSON *json_parse_text(const char *text);
/* For files that people write: takes a byte-order mark, comments and trailing commas.
 * The error names the line, counting from `first_line`. */
cJSON *json_parse_loose(const char *text, size_t size, size_t first_line, struct error *err);

cJSON *json_get(const cJSON *object, const char *key);
const char *json_string(const cJSON *object, const char *key, const char *fallback);
double json_number(const cJSON *object, const char *key, double fallback);
/* A whole number from 0 to 2^53, whatever the value was. */
int64_t json_count(const cJSON *object, const char *key, int64_t fallback);
bool json_bool(const cJSON *object, const char *key, bool fallback);
void json_strings(const cJSON *array, struct list *out);
/* Adds a parsed string's real bytes. */
void json_bytes(struct buf *out, const char *string);
bool json_has_nul(const char *string);

/* Each replaces the key's old value. json_set takes the value; NULL gives null. */
cJSON *json_set(cJSON *object, const char *key, cJSON *value);
void json_set_string(cJSON *object, const char *key, const char *text);
void json_set_number(cJSON *object, const char *key, double number);
void json_set_bool(cJSON *object, const char *key, bool flag);
void json_set_strings(cJSON *object, const char *key, const struct list *list);
/* Copies every member of `from`. */
void json_merge(cJSON *object, const cJSON *from);
/* Adds a new object to an array. */
cJSON *json_push(cJSON *array);
/* A name that is not UTF-8 goes under "path_hex" in place of "path". */
void json_set_path(cJSON *object, const char *path);
char *json_path(const cJSON *object);

void json_quote(struct buf *out, const char *text);
void json_print(struct buf *out, const cJSON *value);
/* Indented, with a last newline. */
void json_print_pretty(struct buf *out, const cJSON *value);
char *json_text(const cJSON *value);
/* With members in the same order. cJSON_Compare rounds long numbers, and takes exponential time on
 * nested objects. */
bool json_equal(const cJSON *a, const cJSON *b);
