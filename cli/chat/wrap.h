/* Measures and wraps text for a terminal. The text is valid UTF-8 whose only control sequences are
 * colours. These functions need a UTF-8 locale. */
#pragma once
#include "base/buf.h"

/* Moves each finished row from the start of `text` to `rows`. What stays is less than one row, and
 * starts with the colour that is in force.
 *
 * A row that ends before a word is padded to the margin rather than ended with a newline, so a
 * command that is copied from the terminal is still one line. */
void wrap_take_rows(struct buf *text, struct buf *rows, int width);
/* Adds as much of one line as fits in `width` columns. */
void wrap_cut(struct buf *out, const char *line, int width);
int wrap_width(const char *line);
/* Returns the row that the cursor is in once the text has been printed, from 0. */
int wrap_last_row(const char *text, int width);
