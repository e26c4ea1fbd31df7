/* Moves a store from SQLite to PostgreSQL. It reads the list of tables and columns from the SQLite
 * file, so a new table needs no change here. */
#pragma once
#include "base/error.h"

struct copy_counts {
    int64_t jobs, rows;
};

/* Copies the store in a state folder to an empty database, in one transaction. Fails if a job or a
 * server is running in the folder, and keeps them from starting. The SQLite store keeps everything
 * but its VM records and its identity, which pass to the copy. Blocks. */
int sqlite_to_postgres(const char *folder, const char *url, struct copy_counts *counts,
                       struct error *err);
