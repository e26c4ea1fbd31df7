/* Reads the Markdown files that hold instructions, rules and skills. */
#pragma once
#include "base/strlist.h"

/* Converts a file's bytes to valid UTF-8 with LF line endings and no leading or trailing blank
 * lines. If the file is binary, empties `text` and returns false. */
bool markdown_clean(struct buf *text);
/* Adds the path of each "@path" that is not in code or in an HTML comment. */
void markdown_imports(const char *text, struct list *paths);
/* Whether the text has "@name" outside code, quotes and HTML comments. Case is ignored. */
bool markdown_mentions(const char *text, const char *name);
/* Whether an "@path" can only mean a file, unlike "@alice" or "@types/node". */
bool markdown_import_is_certain(const char *path);
/* Whether the path has a Markdown extension. */
bool markdown_is_name(const char *path);
/* Returns the first paragraph on one line, or else the first heading, or else NULL. */
char *markdown_first_paragraph(const char *text);
