/* The placeholders in a tool's config entry, which each call fills in: {{name}} in a pattern, and
 * $name in an SQL statement. */
#pragma once
#include "base/json.h"

#define PLACEHOLDER_USER "$user"
#define PLACEHOLDER_SECRET "$secret"

/* Adds the text before the next placeholder to `out`, and moves *at past the placeholder. Returns
 * its name, which the caller frees, or NULL at the end of the text. *keeps_slashes tells whether it
 * was written {{name...}}, and may be NULL. */
char *placeholders_next(const char **at, struct buf *out, bool *keeps_slashes);
/* Like placeholders_next, for SQL. It skips quoted text and comments. */
char *placeholders_next_in_sql(const char **at, struct buf *out);
/* Returns the pattern with `value` in place of each placeholder. */
char *placeholders_fill(const char *pattern, const char *value);
/* Adds a "Name: value" line for each of a tool's "headers". If no header uses `secret`, it is sent
 * as a bearer token. `secret` may be NULL. */
void placeholders_fill_headers(struct list *lines, const cJSON *headers, const char *user,
                               const char *secret);
