/* With SQLite, a key's lock is one byte of the lock file, chosen by the key's hash.
 *
 * The kernel keeps all locks on a file in one list, and walks it for every operation. So a process
 * that already holds many moves each further lock to the same byte of one of the overflow files.
 * It takes the new lock before it releases the first, so whoever looks at the lock file and then at
 * the overflow file finds one of the two. */
#include "store/locks.h"

#include <errno.h>
#include <fcntl.h>

#include "base/file.h"
#include "base/log.h"
#include "store/store.h"

#define MAX_LOCKS_IN_MAIN_FILE 256
/* A shared lock in the lock file, held by each process that uses the overflow files. While nobody
 * holds it, they need not be opened. */
#define OVERFLOW_IN_USE "/overflow"

static uint64_t hash_key(const char *key)
{
    return checksum(CHECKSUM_START, key, strlen(key));
}

static struct flock lock_for(const char *key, short type)
{
    off_t byte = (off_t)(hash_key(key) >> 2);
    return (struct flock){.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
}

static bool set_lock(int fd, const char *key, short type)
{
    struct flock lock = lock_for(key, type);
    return fcntl(fd, F_OFD_SETLK, &lock) == 0;
}

/* Sees only the locks that were taken through another descriptor. An error counts as a lock. */
static bool has_lock(int fd, const char *key)
{
    struct flock lock = lock_for(key, F_WRLCK);
    return fcntl(fd, F_OFD_GETLK, &lock) < 0 || lock.l_type != F_UNLCK;
}

static unsigned overflow_number(const char *key)
{
    return (unsigned)(hash_key(key) % LOCK_OVERFLOW_FILES);
}

static int open_overflow(const struct store *store, const char *key, int flags)
{
    char *path = xformat("%s/locks.%u", store->folder, overflow_number(key));
    int fd = open(path, O_RDWR | O_CLOEXEC | flags, 0600);
    free(path);
    return fd;
}

static bool has_overflow_lock(struct store *store, const char *key)
{
    if (!has_lock(store->probe, OVERFLOW_IN_USE))
        return false;
    int fd = store->overflow[overflow_number(key)];
    if (fd >= 0)
        return has_lock(fd, key);
    fd = open_overflow(store, key, 0);
    if (fd < 0)
        return errno != ENOENT;
    bool is_locked = has_lock(fd, key);
    close_fd(&fd);
    return is_locked;
}

/* Returns the descriptor that the store keeps open for this key's overflow file, or -1. */
static int get_overflow(struct store *store, const char *key)
{
    atomic_int *slot = &store->overflow[overflow_number(key)];
    if (*slot >= 0)
        return *slot;
    if (!set_lock(store->locks, OVERFLOW_IN_USE, F_RDLCK))
        return -1;
    int fd = open_overflow(store, key, O_CREAT), none = -1;
    if (!atomic_compare_exchange_strong(slot, &none, fd))
        close_fd(&fd); /* another thread was quicker */
    return *slot;
}

static size_t count_held(struct store *store)
{
    pthread_mutex_lock(&store->held_lock);
    size_t count = store->held.count;
    pthread_mutex_unlock(&store->held_lock);
    return count;
}

/* A lock that cannot be moved, as when the disk is full, stays in the lock file. */
static bool lock_in_files(struct store *store, const char *key)
{
    if (!set_lock(store->locks, key, F_WRLCK))
        return false;
    if (has_overflow_lock(store, key)) {
        set_lock(store->locks, key, F_UNLCK);
        return false;
    }
    int overflow = count_held(store) > MAX_LOCKS_IN_MAIN_FILE ? get_overflow(store, key) : -1;
    if (overflow >= 0 && set_lock(overflow, key, F_WRLCK))
        set_lock(store->locks, key, F_UNLCK);
    return true;
}

static void unlock_in_files(struct store *store, const char *key)
{
    int overflow = store->overflow[overflow_number(key)];
    if (overflow >= 0)
        set_lock(overflow, key, F_UNLCK);
    set_lock(store->locks, key, F_UNLCK);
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
    bool locked = store->lease ? lease_lock(store->lease, key) : lock_in_files(store, key);
    if (!locked)
        set_held(store, key, false);
    return locked;
}

bool store_has_other_locks(const struct store *store)
{
    struct flock everything = {.l_type = F_WRLCK};
    return fcntl(store->locks, F_OFD_GETLK, &everything) == 0 && everything.l_type != F_UNLCK;
}

void store_await_lock(struct store *store, const char *key)
{
    struct flock lock = lock_for(key, F_WRLCK);
    fcntl(store->locks, F_OFD_SETLKW, &lock);
}

void store_unlock(struct store *store, const char *key)
{
    if (store->lease)
        lease_unlock(store->lease, key);
    else
        unlock_in_files(store, key);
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
    return has_lock(store->probe, key) || has_overflow_lock(store, key);
}

void store_hold_blobs(struct store *store)
{
    struct error err;
    if (store->lease)
        lease_share(store->lease, STORE_BLOBS_HELD);
    else
        set_lock(store->locks, STORE_BLOBS_HELD, F_RDLCK);
    /* Writers take turns, so this empty transaction waits for a collection that is already
     * running. */
    if (database_end(database_begin(store->database, ACCESS_WRITE, &err)) < 0)
        log_failure(LOG_WARN, &err, "cannot wait for the blobs' garbage collection");
}

void store_close_locks(struct store *store)
{
    for (size_t i = 0; i < LOCK_OVERFLOW_FILES; i++) {
        int fd = store->overflow[i];
        close_fd(&fd);
    }
    close_fd(&store->locks);
    close_fd(&store->probe);
    map_release(&store->held, NULL);
}
