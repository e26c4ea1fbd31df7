/* Writes CSV as RFC 4180 has it, for a spreadsheet to open. A zeroed struct is empty. */
#pragma once
#include "base/buf.h"

struct csv {
    struct buf text;
    bool is_in_row;
};

/* Adds UTF-8 text, in quotes. If a spreadsheet could take it for a formula, a number, a date or a
 * truth value, an apostrophe is put before it. Control characters become \xNN, apart from tab and
 * newline. */
void csv_add_text(struct csv *csv, const char *text);
/* Adds a number or a date as it is. */
PRINTF(2) void csv_add_value(struct csv *csv, const char *format, ...);
void csv_end_row(struct csv *csv);
/* Adds the file to `out`, and releases `csv`. */
void csv_finish(struct csv *csv, struct buf *out);
