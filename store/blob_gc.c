#include "store/blob_gc.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/path.h"
#include "store/blob_marks.h"
#include "store/search/search.h"
#include "store/uploads.h"

#define SCANS "scans"
/* Other writers get their turn after this much. */
#define BATCH_BYTES (8 * MIB)
#define BATCH_BLOBS 2000
#define UNUSED_AFTER_S 600
#define SCRUB_WAIT_S 60

struct candidate {
    struct hash hash;
    int64_t size;
};

struct collector {
    struct blob_marks marks;
    const struct map *erased; /* NULL to consider all blobs */
    struct blob_gc_result *gc;
    struct map dead_chunks; /* the chunks of dead large blobs, which are not counted as files */
    struct candidate *candidates;
    size_t count, next;
};

static void read_sweeps(void *path, const struct value *row)
{
    buf_printf(path, "/%lld", (long long)row[0].integer);
}

char *store_scans_folder(struct store *store, struct error *err)
{
    struct buf path = {0};
    buf_printf(&path, "%s/" SCANS, store->folder);
    if (!store_is_shared(store))
        return buf_detach(&path);
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(reading, "SELECT n FROM sweeps", NULL, read_sweeps, &path);
    if (database_end(reading) < 0)
        buf_release(&path);
    return path.data;
}

/* The stat caches refer to blobs without keeping them alive. */
static void invalidate_scans(const struct store *store, struct connection *writing)
{
    if (store_is_shared(store))
        database_send(writing, "UPDATE sweeps SET n = n + 1", NULL);
    char *scans = path_join(store->folder, SCANS);
    if (folder_remove_at(AT_FDCWD, scans) < 0)
        log_warn("cannot remove %s: %s", scans, strerror(errno));
    free(scans);
}

static void add_candidate(void *context, const struct value *row)
{
    struct collector *collector = context;
    if (row[0].size != sizeof(struct hash) || blob_marks_has(&collector->marks, row[0].bytes))
        return;
    struct candidate *candidate = PUSH(collector->candidates, collector->count);
    memcpy(&candidate->hash, row[0].bytes, sizeof candidate->hash);
    candidate->size = row[1].integer;
}

static void find_large(struct collector *collector, struct connection *reading)
{
    database_run(reading, "SELECT hash, length(chunks) FROM large_blobs WHERE touched < $1",
                 VALUES(REAL(collector->marks.keep_since)), add_candidate, collector);
}

static void find_small(struct collector *collector, struct connection *reading)
{
    blob_marks_add_chunks(&collector->marks, reading);
    if (!collector->erased) {
        database_run(reading, "SELECT hash, length(data) FROM blobs WHERE touched < $1",
                     VALUES(REAL(collector->marks.keep_since)), add_candidate, collector);
        return;
    }
    MAP_EACH(item, collector->erased) {
        struct hash hash = {0};
        hash_parse(item->key, &hash);
        database_run(reading, "SELECT hash, length(data) FROM blobs WHERE hash = $1",
                     VALUES(BYTES(&hash, sizeof hash)), add_candidate, collector);
    }
}

static void note_dead_chunks(void *context, const struct value *row)
{
    struct collector *collector = context;
    const struct hash *chunks = row[0].bytes;
    for (size_t i = 0; i < row[0].size / sizeof *chunks; i++)
        map_add(&collector->dead_chunks, hash_hex(&chunks[i]).text);
}

static bool delete_large(struct collector *collector, struct connection *writing,
                         const struct candidate *blob)
{
    const struct value *values =
        VALUES(BYTES(&blob->hash, sizeof blob->hash), REAL(collector->marks.keep_since));
    if (!database_run(writing, "SELECT chunks FROM large_blobs WHERE hash = $1 AND touched < $2",
                      values, note_dead_chunks, collector))
        return false;
    database_send(writing, "DELETE FROM large_blobs WHERE hash = $1 AND touched < $2", values);
    collector->gc->blobs++;
    return true;
}

/* An erased blob is kept for a running job only if it was touched after its last write to
 * memory. */
static bool delete_small(struct collector *collector, struct connection *writing,
                         const struct candidate *blob)
{
    struct hash_text hex = hash_hex(&blob->hash);
    const double *written = collector->erased ? map_get(collector->erased, hex.text) : NULL;
    double before = MAX(collector->marks.keep_since, written ? *written + 0.001 : 0);
    if (!database_run(writing, "DELETE FROM blobs WHERE hash = $1 AND touched < $2",
                      VALUES(BYTES(&blob->hash, sizeof blob->hash), REAL(before)), NULL, NULL))
        return false;
    collector->gc->blobs += !map_get(&collector->dead_chunks, hex.text);
    collector->gc->bytes += blob->size;
    return true;
}

static void delete_some(struct collector *collector, struct connection *writing, bool is_large)
{
    size_t end = MIN(collector->count, collector->next + BATCH_BLOBS), bytes = 0;
    bool has_deleted = false;
    if (!is_large)
        blob_marks_add_chunks(&collector->marks, writing);
    while (collector->next < end && bytes < BATCH_BYTES) {
        const struct candidate *blob = &collector->candidates[collector->next++];
        bytes += (size_t)blob->size;
        if (blob_marks_has(&collector->marks, &blob->hash))
            continue;
        has_deleted |= is_large ? delete_large(collector, writing, blob)
                                : delete_small(collector, writing, blob);
    }
    if (has_deleted)
        invalidate_scans(collector->marks.store, writing);
}

/* In one transaction, no job can be claimed and no event logged between marking and deleting. */
static int delete_batch(struct collector *collector, bool is_large, struct error *err)
{
    struct store *store = collector->marks.store;
    struct error unmarked;
    struct connection *writing = database_begin(store->database, ACCESS_SYNCED, err);
    if (store_is_shared(store)) /* marking can leave the connection idle for long */
        database_run(writing, "SET LOCAL idle_in_transaction_session_timeout = '10min'", NULL, NULL,
                     NULL);
    int result = blob_marks_update(&collector->marks, writing, &unmarked);
    if (result == 0 && !collector->marks.is_postponed)
        delete_some(collector, writing, is_large);
    if (!store_is_shared(store)) /* twice the pages of a batch */
        database_run(writing, "PRAGMA incremental_vacuum(4096)", NULL, NULL, NULL);
    if (database_end(writing) < 0)
        return -1;
    if (result < 0)
        *err = unmarked;
    return result;
}

static int delete_dead(struct collector *collector, bool is_large, struct error *err)
{
    if (collector->marks.is_postponed)
        return 0;
    collector->count = 0;
    collector->next = 0;
    struct connection *reading = database_begin(collector->marks.store->database, ACCESS_READ, err);
    if (is_large)
        find_large(collector, reading);
    else
        find_small(collector, reading);
    int result = database_end(reading);
    while (result == 0 && collector->next < collector->count && !collector->marks.is_postponed)
        result = delete_batch(collector, is_large, err);
    return result;
}

static int forget_uploads(struct store *store, struct error *err)
{
    struct connection *writing = database_begin(store->database, ACCESS_WRITE, err);
    database_send(writing,
                  "DELETE FROM uploads WHERE time < $1"
                  " AND NOT EXISTS (SELECT 1 FROM blobs WHERE hash = uploads.hash)"
                  " AND NOT EXISTS (SELECT 1 FROM large_blobs WHERE hash = uploads.hash)",
                  VALUES(REAL(clock_wall() - UPLOAD_GRACE_S)));
    return database_end(writing);
}

/* Large blobs go before their chunks. A memory file is never large, so erasing deletes none. */
static int sweep(struct collector *collector, struct error *err)
{
    struct blob_gc_result *gc = collector->gc;
    *gc = (struct blob_gc_result){0};
    bool is_done =
        blob_marks_start(&collector->marks, err) == 0 &&
        (collector->erased || delete_dead(collector, true, err) == 0) &&
        delete_dead(collector, false, err) == 0 &&
        (collector->erased || !gc->blobs || forget_uploads(collector->marks.store, err) == 0);
    gc->postponed = collector->marks.is_postponed;
    if (is_done)
        log_debug("deleted %lld unused blobs, %lld bytes", (long long)gc->blobs,
                  (long long)gc->bytes);
    blob_marks_release(&collector->marks);
    map_release(&collector->dead_chunks, NULL);
    free(collector->candidates);
    return is_done ? 0 : -1;
}

int blob_gc_run(struct store *store, struct blob_gc_result *gc, struct error *err)
{
    return sweep(
        &(struct collector){.marks = {.store = store, .keep_since = clock_wall()}, .gc = gc}, err);
}

int blob_gc_unused(struct store *store, const atomic_bool *cancelled, struct blob_gc_result *gc,
                   struct error *err)
{
    struct blob_marks marks = {
        .store = store, .cancelled = cancelled, .keep_since = clock_wall() - UNUSED_AFTER_S};
    return sweep(&(struct collector){.marks = marks, .gc = gc}, err);
}

/* Any user can erase, so the marks of only one erasure are in memory at a time. */
int blob_gc_erased(struct store *store, const struct map *written, struct blob_gc_result *gc,
                   struct error *err)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    struct blob_marks marks = {.store = store, .keep_since = clock_wall()};
    int result = sweep(&(struct collector){.marks = marks, .erased = written, .gc = gc}, err);
    pthread_mutex_unlock(&lock);
    return result;
}

int store_scrub(struct store *store, struct error *err)
{
    if (search_purge(store, err) < 0 || database_rewrite(store->database, err) < 0)
        return -1;
    return database_scrub(store->database, SCRUB_WAIT_S, err);
}
