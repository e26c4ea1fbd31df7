/* Locks on job keys, so that only one process runs a job at a time. With SQLite a lock is a kernel
 * lock on a file, and ends with the process. With PostgreSQL it is a row under the process's lease,
 * which expires 10 s after its last renewal. */
#pragma once
#include <stdbool.h>

#define LOCK_OVERFLOW_FILES 64

struct store;

/* Returns false if any process holds the lock, this one included. */
bool store_lock(struct store *store, const char *key);
/* Does not block. On PostgreSQL the lock is released in the background. */
void store_unlock(struct store *store, const char *key);
bool store_is_locked(struct store *store, const char *key);
/* Whether this process holds the lock. Does not block. */
bool store_holds(struct store *store, const char *key);
/* Waits until every lock that was released here is free for other processes. */
void store_flush_unlocks(struct store *store);
/* Whether another process holds any lock, as each one that runs jobs does. For SQLite only. */
bool store_has_other_locks(const struct store *store);
/* Waits for the lock and takes it. For SQLite only. */
void store_await_lock(struct store *store, const char *key);

/* Keeps garbage collection from deleting any blob until the store is closed. This is for work that
 * uses blobs which no event log refers to. STORE_BLOBS_HELD is the name of the shared lock. */
#define STORE_BLOBS_HELD "/blobs"
void store_hold_blobs(struct store *store);

/* For store_close. Releases every lock that is in a file. */
void store_close_locks(struct store *store);
