/* Columns of text on stdout, each as wide as its widest cell. The first row is the heading. */
#pragma once
#include "base/strlist.h"

struct table {
    struct list cells;
    size_t columns;
};

__attribute__((sentinel)) void table_row(struct table *table, ...);
/* Prints `when_empty` if there is only the heading. It releases the table. */
void table_print(struct table *table, const char *when_empty);

struct table_time {
    char text[32];
};

struct table_time table_time(double seconds);
