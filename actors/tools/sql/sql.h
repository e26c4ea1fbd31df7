/* Each call of a sql tool runs in a child process of this binary, so that a query can be killed at
 * any point, has a memory limit, and shares no connection with another user's. */
#pragma once
#include <stdatomic.h>

#include "base/json.h"

#define SQL_CHILD_WORD "--answer-sql"

/* For `reins check`: logs in as for a job of `user`, and prepares the statement without running it.
 * If `user` is NULL, it only reaches the server. Blocks. */
int sql_try(const cJSON *settings, const char *user, double timeout_s, const atomic_bool *cancelled,
            struct error *err);
bool sql_role_is_per_user(const cJSON *settings);

/* The child's main function. It reads a request from stdin, and prints the result for the model, or
 * an error on stderr. The request is {"sqlite" or "postgresql", "role"?, "password"?, "text",
 * "values", "free", "read_only", "timeout_s", "max_rows", "max_bytes"}. "free" means that the model
 * wrote the query, and the config did not fix it. With "trial", nothing is run: "prepare" only
 * prepares the statement, and "ping" only asks whether PostgreSQL takes connections. */
int sql_child_main(void);

/* The result: one line of JSON with the column names, then one for each row. */
struct sql_table {
    struct buf text, line;
    size_t lines, max_rows, max_bytes;
    bool is_cut;
    long long changed; /* rows, or -1 for a statement that only reads */
};

/* Adds a cell to the current line. `is_bare` means that the text is already JSON, such as a number.
 * A NULL text is printed as null. */
void sql_table_cell(struct sql_table *table, const char *text, bool is_bare);
/* Ends the current line. Returns false once the table is full. */
bool sql_table_end_line(struct sql_table *table);

int sql_run_sqlite(const cJSON *request, struct sql_table *table, struct error *err);
int sql_run_postgresql(const cJSON *request, struct sql_table *table, struct error *err);
