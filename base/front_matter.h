/* Reads the YAML between two "---" lines at the start of a Markdown file.
 *
 * Real files often break YAML's rules, for example with a colon in an unquoted description. If the
 * front matter as a whole is invalid, the wanted key's lines are parsed alone, and if they are
 * invalid too, they are taken as plain text. Keys ignore case, and the last of a repeated key
 * wins. */
#pragma once
#include "base/strlist.h"

/* Returns a key's value on one line, or NULL if it is absent or empty. The caller frees it. */
char *front_matter_field(const char *text, const char *key);
/* Adds the items of a key whose value is a list, or a string with commas between the items. */
void front_matter_list(const char *text, const char *key, struct list *items);
/* Returns the text after the front matter, or all of `text` if it has none. */
const char *front_matter_body(const char *text);
