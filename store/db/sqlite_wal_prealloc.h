/* Zeros ahead of the end of SQLite's write-ahead log. A sync that need not also record a longer
 * file takes half the time, and SQLite takes no frame of zeros for valid. */
#pragma once
#include <sqlite3.h>

struct padding {
    int frames;         /* in the log, after this connection's last commit */
    sqlite3_int64 size; /* the file has at least this */
};

/* Takes over the connection's checkpoints too, as SQLite has one hook for both. */
void padding_watch(struct padding *padding, sqlite3 *handle);
/* Only in a transaction that writes, when no other process can be adding to the file. */
void padding_extend(struct padding *padding, sqlite3 *handle);
