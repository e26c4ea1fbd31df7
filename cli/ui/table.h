/* Columns of text on stdout, each as wide as its widest cell. The first row is the heading. */
#pragma once
#include "base/json.h"

struct table {
    struct list cells;
    size_t columns;
};

__attribute__((sentinel)) void table_row(struct table *table, ...);
/* Prints `when_empty` if there is only the heading. It releases the table. */
void table_print(struct table *table, const char *when_empty);

/* Returns a cell that lists a JSON array of strings, or "-" if it is empty. */
char *table_names(const cJSON *names);

struct table_time {
    char text[32];
};

struct table_time table_time(double seconds);
