/* The store keeps each job's events, the blobs that they refer to, and the other tables, in SQLite
 * or PostgreSQL. Its functions block, so actors call them on worker threads. This header also
 * brings in events.h and locks.h, which nearly every user of the store needs. */
#pragma once
#include <pthread.h>
#include <stdatomic.h>

#include "base/json.h"
#include "base/map.h"
#include "overlay/blobs.h"
#include "store/db/database.h"
#include "store/db/fifo_semaphore.h"
#include "store/db/postgres_lease.h"
#include "store/events.h"
#include "store/locks.h"

/* Audit entries that are buffered until the log writer stores them. See audit.h. */
struct audit_buffer {
    pthread_mutex_t adding, sealing;
    struct audit_entry *entries;
    size_t count, refused;
    atomic_bool is_due;
};

/* What the log writer has yet to store about sign-ins. See sign_ins.h. */
struct sign_ins {
    pthread_mutex_t lock;
    struct map uses; /* a token's hash to the time of its use */
    struct map refused_strangers, refused_users;
    double hour_ends;
};

#define RECENT_BLOBS 128

/* A cache of small blobs that were used recently. See blob_cache.h. */
struct recent_blobs {
    pthread_mutex_t lock;
    struct blob slots[RECENT_BLOBS];
};

/* The key for stored secrets, which is read when it is first needed. See sealed.h. */
struct encryption_key {
    cJSON *source; /* the config's "encryption_key", or NULL. Set it right after store_open. */
    pthread_mutex_t lock;
    char id[17];
    struct hash bytes;
};

struct store {
    struct blobs blobs;
    struct database *database;
    struct lease *lease; /* NULL with SQLite */
    char *folder;
    /* The lock file, opened twice because a descriptor cannot see its own locks. */
    int locks, probe;
    atomic_int overflow[LOCK_OVERFLOW_FILES]; /* more lock files, or -1 until they are needed */
    /* The keys locked here; the kernel would grant this process the same lock again. */
    struct map held;
    pthread_mutex_t held_lock; /* guards `held` */
    /* Large writes of blobs queue here first, so any other write waits for at most one of them. */
    struct fifo_semaphore bulk_writers;
    struct audit_buffer audit;
    struct sign_ins sign_ins;
    struct recent_blobs recent;
    struct encryption_key encryption;
};

/* Opens or creates the store in `folder`. With a `url` the database is on PostgreSQL, and the
 * folder holds only this machine's own files. */
struct store *store_open(const char *folder, const char *url, struct error *err);
/* The same, but fails with ERR_NOT_FOUND instead of creating one. */
struct store *store_open_existing(const char *folder, const char *url, struct error *err);
enum store_age { STORE_MISSING, STORE_OLDER, STORE_CURRENT };
/* Fails if the store cannot be reached or is too new. It neither creates nor migrates one. */
int store_find_age(const char *folder, const char *url, enum store_age *age, struct error *err);
void store_close(struct store *store);
/* Whether the folder holds an SQLite store. */
bool store_is_in(const char *folder);
/* Whether the store is on PostgreSQL. */
bool store_is_shared(const struct store *store);

/* Sends up to 7,000 bytes to every other listening process when the transaction commits. Does
 * nothing on SQLite. A notification can be lost, so listeners must also poll. */
void store_announce(struct store *store, struct connection *writing, const char *text);
/* Like store_announce, outside a transaction. Does not block. */
void store_announce_soon(struct store *store, const char *text);
/* Calls `callback` on a background thread for each notification. NULL stops listening. */
void store_listen(struct store *store, notify_callback *callback, void *context);

/* Call this in the transaction that also stores the reference to the blob, so that garbage
 * collection cannot delete it in between. The blob must not be larger than LARGE_BLOB. */
void store_blob_add(struct connection *writing, const struct blob *blob);
/* Adds the blobs sorted by hash, so that two writers cannot deadlock on each other's rows. */
void store_blobs_add(struct connection *writing, const struct blob *items, size_t count);
