/* Preallocates SQLite's write-ahead log by writing zeros past its end. A sync that does not also
 * have to record a longer file takes half the time, and SQLite ignores frames of zeros. */
#pragma once
#include <sqlite3.h>

struct wal_prealloc {
    int frames;         /* in the log, after this connection's last commit */
    sqlite3_int64 size; /* a lower bound on the file's size */
};

/* Tracks the log's size. This also takes over automatic checkpoints, which use the same hook. */
void wal_prealloc_watch(struct wal_prealloc *prealloc, sqlite3 *handle);
/* Call this only in a write transaction, when no other process can be adding to the log. */
void wal_prealloc_extend(struct wal_prealloc *prealloc, sqlite3 *handle);
