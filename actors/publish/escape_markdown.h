/* Text that a model, or whoever wrote a task, must not be able to act through on a forge. */
#pragma once
#include "base/buf.h"

/* For a title or a commit message, where there is no Markdown to quote with: "@ann" gets a
 * fullwidth sign, and "Closes #1" becomes "Closes ref #1". Twice is the same as once. */
void escape_markdown_text(struct buf *out, const char *text);
/* A fenced block that the text cannot close, with invisible characters shown as escapes. */
void escape_markdown_block(struct buf *out, const char *text);
