/* The blanks in a tool's entry, which a call fills: {{name}} in a pattern, $name in a statement.
 * Each function adds the text before the next blank to `out`, moves *at past the blank, and gives
 * its name, which the caller frees. NULL at the end. */
#pragma once
#include "base/json.h"

#define BLANK_USER "$user"
#define BLANK_SECRET "$secret"

/* *keeps_slashes, which may be NULL, says whether it was written {{name...}}. */
char *placeholders_next(const char **at, struct buf *out, bool *keeps_slashes);
/* Passes over SQL's quotes and comments. */
char *placeholders_next_in_sql(const char **at, struct buf *out);
/* The pattern with `value` in each blank. */
char *placeholders_fill(const char *pattern, const char *value);
/* Adds a "Name: value" line for each of a tool's "headers", and one for a secret that is in none.
 * `secret` may be NULL. */
void placeholders_fill_headers(struct list *lines, const cJSON *headers, const char *user,
                               const char *secret);
