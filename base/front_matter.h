/* The YAML between two "---" lines at the start of a Markdown file. Real files often break YAML's
 * rules, such as with a colon in a plain value, so this reads top-level keys leniently. */
#pragma once
#include "base/strlist.h"

/* A key's value on one line; NULL if it is absent or empty. */
char *front_matter_field(const char *text, const char *key);
/* Adds the items of a block list, a [flow, list], or a string with commas between them. */
void front_matter_list(const char *text, const char *key, struct list *items);
/* What follows the front matter; all of `text` if it has none. */
const char *front_matter_body(const char *text);
