/* Helpers around cJSON that avoid its pitfalls.
 *
 * In a parsed string, U+0000 is stored as the bytes C0 80, which never occur in valid UTF-8.
 * json_bytes converts them back, and the printer escapes them. Invalid UTF-8 and lone surrogates
 * become U+FFFD. Keys are case-sensitive, and null counts as absent. A number with more digits than
 * a double holds keeps them in its `valuestring`, and is printed as it was written. */
#pragma once
#include <cjson/cJSON.h>

#include "base/error.h"
#include "base/strlist.h"

/* Returns NULL unless the text is exactly one JSON value. */
cJSON *json_parse(const char *text, size_t size);
cJSON *json_parse_text(const char *text);
/* For files that people write: accepts a byte-order mark, comments and trailing commas. The error
 * names the line, counting from `first_line`. */
cJSON *json_parse_loose(const char *text, size_t size, size_t first_line, struct error *err);

/* Each getter returns NULL or `fallback` if the key is absent or has another type. */
cJSON *json_get(const cJSON *object, const char *key);
const char *json_string(const cJSON *object, const char *key, const char *fallback);
double json_number(const cJSON *object, const char *key, double fallback);
/* Returns the number as an integer, clamped to the range from 0 to 2^53. */
int64_t json_count(const cJSON *object, const char *key, int64_t fallback);
bool json_bool(const cJSON *object, const char *key, bool fallback);
void json_strings(const cJSON *array, struct list *out);
/* Adds a parsed string to `out`, with its NUL bytes restored. */
void json_bytes(struct buf *out, const char *string);
bool json_has_nul(const char *string);

/* Each setter replaces the key's old value. json_set takes ownership of `value` and returns it. A
 * NULL value or text is stored as null. */
cJSON *json_set(cJSON *object, const char *key, cJSON *value);
void json_set_string(cJSON *object, const char *key, const char *text);
void json_set_number(cJSON *object, const char *key, double number);
void json_set_bool(cJSON *object, const char *key, bool flag);
void json_set_strings(cJSON *object, const char *key, const struct list *list);
/* Copies every member of `from`. */
void json_merge(cJSON *object, const cJSON *from);
/* Appends an empty object to an array and returns it. */
cJSON *json_push(cJSON *array);
/* Sets "path", or "path_hex" if the path is not UTF-8. */
void json_set_path(cJSON *object, const char *path);
/* Returns a copy of what json_set_path stored, or NULL if it is missing, empty or has a NUL. */
char *json_path(const cJSON *object);

void json_quote(struct buf *out, const char *text);
void json_print(struct buf *out, const cJSON *value);
/* Prints with indentation and a final newline. */
void json_print_pretty(struct buf *out, const cJSON *value);
char *json_text(const cJSON *value);
/* Objects are equal only if their members are in the same order. This replaces cJSON_Compare, which
 * rounds long numbers and takes exponential time on nested objects. */
bool json_equal(const cJSON *a, const cJSON *b);
/* Returns how many bytes at the start of `text` are ASCII and need no escape in a JSON string. */
size_t json_plain_size(const char *text, size_t size);
