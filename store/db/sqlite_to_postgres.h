/* Moves a store from SQLite to PostgreSQL. The tables and their columns are those that the SQLite
 * file has, so a new one needs no change here. */
#pragma once
#include "base/error.h"

struct copied {
    int64_t jobs, rows;
};

/* Copies the store in a state folder, row by row and in one transaction, to a database that holds
 * nothing yet. It refuses while a job or a server runs there, and keeps them from starting. The
 * SQLite store stays as it is. It blocks. */
int copy_store(const char *folder, const char *url, struct copied *copied, struct error *err);
