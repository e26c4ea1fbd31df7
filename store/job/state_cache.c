#include "store/job/state_cache.h"

#define MAX_STATES 64
/* A state is weighed by the size of its log. The newest one is kept even if it exceeds this. */
#define MAX_LOG_BYTES (32 * MIB)

struct slot {
    struct cached_state cached; /* must be first */
    struct slot *older;
    char *key;
    size_t bytes;
    bool is_borrowed;
};

/* The lock guards the list, and every field of a slot but `cached`, which is its borrower's. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t returned = PTHREAD_COND_INITIALIZER;
static struct slot *newest;

/* Returns the link to the job's slot, or the NULL link at the end of the list. */
static struct slot **find(const char *key)
{
    struct slot **link = &newest;
    while (*link && !streq((*link)->key, key))
        link = &(*link)->older;
    return link;
}

static struct slot *take_slot(const char *key)
{
    pthread_mutex_lock(&lock);
    struct slot **link;
    while (*(link = find(key)) && (*link)->is_borrowed)
        pthread_cond_wait(&returned, &lock);
    struct slot *slot = *link;
    if (slot) {
        *link = slot->older;
    } else {
        slot = NEW(struct slot);
        slot->key = xstrdup(key);
    }
    slot->is_borrowed = true;
    slot->older = newest;
    newest = slot;
    pthread_mutex_unlock(&lock);
    return slot;
}

/* Unlinks the slots that are empty or do not fit, and returns them as a list. */
static struct slot *evict(void)
{
    struct slot *evicted = NULL;
    size_t count = 0, bytes = 0;
    for (struct slot **link = &newest, *slot; (slot = *link);) {
        bool fits = !count || (count < MAX_STATES && bytes + slot->bytes <= MAX_LOG_BYTES);
        if (slot->is_borrowed || (slot->bytes && fits)) {
            count += slot->bytes != 0;
            bytes += slot->bytes;
            link = &slot->older;
        } else {
            *link = slot->older;
            slot->older = evicted;
            evicted = slot;
        }
    }
    return evicted;
}

void state_cache_return(struct cached_state *cached, bool keep)
{
    struct slot *slot = (struct slot *)cached;
    pthread_mutex_lock(&lock);
    slot->bytes = keep && cached->cursor.bytes >= MIN_CACHED_LOG_BYTES ? cached->cursor.bytes : 0;
    slot->is_borrowed = false;
    struct slot *evicted = evict();
    pthread_cond_broadcast(&returned);
    pthread_mutex_unlock(&lock);
    while (evicted) {
        struct slot *next = evicted->older;
        state_release(&evicted->cached.state);
        free(evicted->key);
        free(evicted);
        evicted = next;
    }
}

/* Returns 1 if the log still has the event that was read last. It does not if the job has been
 * removed, even if a new job has taken its key. */
static int is_same_log(struct store *store, const char *key, const struct log_cursor *cursor,
                       struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    int64_t found =
        database_run(reading, "SELECT 1 FROM events WHERE job = $1 AND seq = $2 AND time = $3",
                     VALUES(TEXT(key), INTEGER(cursor->seq), REAL(cursor->time)), NULL, NULL);
    return database_end(reading) < 0 ? -1 : found > 0;
}

/* Returns 1 if the state is now up to date, or 0 if it is of no use. */
static int catch_up(struct cached_state *cached, struct store *store, const char *key,
                    struct error *err)
{
    struct log_cursor start = cached->cursor;
    int is_same = start.seq ? is_same_log(store, key, &start, err) : 0;
    if (is_same <= 0)
        return is_same;
    if (state_catch_up(&cached->state, &cached->cursor, store, key, err) < 0)
        return -1;
    /* The job may have been replaced between the check and the read. */
    return cached->cursor.seq == start.seq ? 1 : is_same_log(store, key, &start, err);
}

struct cached_state *state_cache_borrow(struct store *store, const char *key, struct error *err)
{
    struct cached_state *cached = &take_slot(key)->cached;
    int result = catch_up(cached, store, key, err);
    cached->was_replayed = result == 0;
    if (cached->was_replayed) {
        state_release(&cached->state);
        cached->cursor = (struct log_cursor){0};
        result = state_catch_up(&cached->state, &cached->cursor, store, key, err);
    }
    if (result >= 0)
        return cached;
    state_cache_return(cached, false);
    return NULL;
}
