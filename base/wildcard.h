/* Path patterns as git reads them: `*`, `?` and `[...]` stay in one name; `**` crosses folders. */
#pragma once
#include "base/strlist.h"

bool wildcard_match(const char *pattern, const char *path);
/* Adds the patterns that `{a,b}` alternatives expand to, up to 256. */
void wildcard_expand(struct list *patterns, const char *pattern);
