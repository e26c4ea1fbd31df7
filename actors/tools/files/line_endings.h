/* Edits work on text with LF endings. Afterwards each line gets its original ending back. */
#pragma once
#include "base/buf.h"

/* Returns the size of the line at `at`, including its newline. */
size_t line_size(const char *at, const char *end);
/* Returns "CRLF", "mixed CRLF and LF", or NULL if the text has no CRLF. */
const char *line_endings_name(const struct buf *text);
/* Turns each CRLF into LF. */
void line_endings_strip(struct buf *text);
/* `text` is an edited copy of `old` with LF endings. An unchanged line gets the ending that it had,
 * and a new line gets that of the line that it replaces or follows. */
void line_endings_restore(struct buf *text, const struct buf *old);
