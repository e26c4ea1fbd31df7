/* The format of the scan's cache files: a sequence of strings, each ending in a NUL. JSON would not
 * do, because paths need not be UTF-8. */
#pragma once
#include "base/strlist.h"

/* The part that has not been read yet. The byte at `end` must be a NUL. */
struct fields {
    const char *at, *end;
};

void fields_add(struct buf *out, const char *text);
/* The list must have no empty string. */
void fields_add_list(struct buf *out, const struct list *list);
/* Returns "" after the last field. */
const char *fields_next(struct fields *fields);
void fields_next_list(struct fields *fields, struct list *list);
