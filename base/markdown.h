#pragma once
#include "base/strlist.h"

/* Turns a saved text file into clean UTF-8 with LF line ends and no blank lines around it. False,
 * and empty, if it is not text. */
bool markdown_clean(struct buf *text);
/* Adds the path of each "@path" that is not in code or in an HTML comment. */
void markdown_imports(const char *text, struct list *paths);
/* Prose is full of words such as "@alice" and "@types/node". True if this can only mean a file. */
bool markdown_import_is_certain(const char *path);
bool markdown_is_name(const char *path);
/* The first paragraph on one line, else the first heading; or NULL. */
char *markdown_first_paragraph(const char *text);
