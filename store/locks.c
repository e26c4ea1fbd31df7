#include "store/locks.h"

#include <fcntl.h>

#include "base/log.h"
#include "store/store.h"

/* With SQLite, a key's lock is one byte of the lock file, chosen by the key's hash. */
static struct flock lock_for(const char *key, short type)
{
    off_t byte = (off_t)(checksum(CHECKSUM_START, key, strlen(key)) >> 2);
    return (struct flock){.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
}

static bool set_lock(struct store *store, const char *key, short type, int command)
{
    struct flock lock = lock_for(key, type);
    return fcntl(store->locks, command, &lock) == 0;
}

/* Returns whether this changed the set of held keys. */
static bool set_held(struct store *store, const char *key, bool is_held)
{
    pthread_mutex_lock(&store->held_lock);
    bool changed = is_held ? map_add(&store->held, key) : map_remove(&store->held, key) != NULL;
    pthread_mutex_unlock(&store->held_lock);
    return changed;
}

bool store_holds(struct store *store, const char *key)
{
    pthread_mutex_lock(&store->held_lock);
    bool is_held = map_get(&store->held, key);
    pthread_mutex_unlock(&store->held_lock);
    return is_held;
}

bool store_lock(struct store *store, const char *key)
{
    if (!set_held(store, key, true))
        return false;
    bool locked =
        store->lease ? lease_lock(store->lease, key) : set_lock(store, key, F_WRLCK, F_OFD_SETLK);
    if (!locked)
        set_held(store, key, false);
    return locked;
}

void store_await_lock(struct store *store, const char *key)
{
    set_lock(store, key, F_WRLCK, F_OFD_SETLKW);
}

void store_unlock(struct store *store, const char *key)
{
    if (store->lease)
        lease_unlock(store->lease, key);
    else
        set_lock(store, key, F_UNLCK, F_OFD_SETLK);
    set_held(store, key, false);
}

void store_flush_unlocks(struct store *store)
{
    if (store->lease)
        lease_flush(store->lease);
}

bool store_is_locked(struct store *store, const char *key)
{
    if (store->lease && streq(key, STORE_BLOBS_HELD))
        return lease_is_shared(store->lease, key);
    if (store_holds(store, key))
        return true;
    if (store->lease)
        return lease_is_locked(store->lease, key);
    struct flock lock = lock_for(key, F_WRLCK);
    return fcntl(store->probe, F_OFD_GETLK, &lock) < 0 || lock.l_type != F_UNLCK;
}

void store_hold_blobs(struct store *store)
{
    struct error err;
    if (store->lease)
        lease_share(store->lease, STORE_BLOBS_HELD);
    else
        set_lock(store, STORE_BLOBS_HELD, F_RDLCK, F_OFD_SETLK);
    /* Writers take turns, so this empty transaction waits for a collection that is already
     * running. */
    if (database_end(database_begin(store->database, ACCESS_WRITE, &err)) < 0)
        log_failure(LOG_WARN, &err, "cannot wait for the blobs' garbage collection");
}
