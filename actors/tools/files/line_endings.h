/* Text is changed with LF endings, and then each line gets its own ending back. */
#pragma once
#include "base/buf.h"

/* The size of the line at `at`, with its newline. */
size_t line_size(const char *at, const char *end);
/* "CRLF", "mixed CRLF and LF", or NULL if there is no CRLF. */
const char *line_endings_name(const struct buf *text);
/* Turns each CRLF into LF. */
void line_endings_strip(struct buf *text);
/* `text` is a changed copy of `old` with stripped endings. A line that stayed gets the ending that
 * it had; a new one gets that of the line that it replaces or follows. */
void line_endings_restore(struct buf *text, const struct buf *old);
