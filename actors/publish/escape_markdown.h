/* Escapes text that a model or a task's author wrote, so that on GitHub or a similar site it cannot
 * mention people, close issues or hide content. */
#pragma once
#include "base/buf.h"

/* For a title or a commit message, where Markdown quoting does not work. "@ann" gets a fullwidth at
 * sign, and "Closes #1" becomes "Closes ref #1". Escaping twice changes nothing more. */
void escape_markdown_text(struct buf *out, const char *text);
/* Adds the text as a fenced block that it cannot close, with invisible characters shown as
 * escapes. */
void escape_markdown_block(struct buf *out, const char *text);
