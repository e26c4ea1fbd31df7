/* Each call of a sql tool runs in a child process of this binary. So a query can be killed at any
 * point, has a cap on memory, and shares no connection with another owner's. */
#pragma once
#include "base/json.h"

#define SQL_CHILD_WORD "--answer-sql"

/* The child's whole life. It reads an order from stdin, and prints the model's result, or else an
 * error on stderr. The order is {"sqlite" or "postgresql", "role"?, "password"?, "text", "values",
 * "free", "read_only", "timeout_s", "max_rows", "max_bytes"}. */
int sql_child_main(void);

/* The result: a line of JSON for the names of the columns, and one for each row. */
struct sql_table {
    struct buf text, line;
    size_t lines, max_rows, max_bytes;
    bool is_cut;
    long long changed; /* rows, or -1 for a statement that only reads */
};

/* `is_bare` for what is JSON as it stands, such as a number. NULL is null. */
void sql_table_cell(struct sql_table *table, const char *text, bool is_bare);
/* False once no more fits. */
bool sql_table_end_line(struct sql_table *table);

int sql_ask_sqlite(const cJSON *order, struct sql_table *table, struct error *err);
int sql_ask_postgresql(const cJSON *order, struct sql_table *table, struct error *err);
