#include "store/blob_gc.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/map.h"
#include "base/path.h"
#include "overlay/tree.h"
#include "store/search/search.h"
#include "store/uploads.h"

#define SCANS "scans"

struct collector {
    struct store *store;
    struct map live; /* a set of hashes, in hex */
    struct list trees;
    struct map dead_chunks; /* the chunks of dead large blobs, which are not counted as files */
    /* Blobs touched since then stay, as a running job may not have logged them. */
    double keep_since;
    struct blob_gc_result *gc;
    struct buf dead, dead_large; /* the hashes to delete from each table */
};

static void mark_value(struct collector *collector, const cJSON *value)
{
    const cJSON *member;
    if (json_number(value, "blob_expires", INFINITY) < collector->keep_since)
        return;
    if (cJSON_IsString(value) && streq(value->string, "blob"))
        map_add(&collector->live, value->valuestring);
    if (cJSON_IsString(value) && streq(value->string, "tree") &&
        map_add(&collector->live, value->valuestring))
        list_add(&collector->trees, value->valuestring);
    cJSON_ArrayForEach(member, value)
        mark_value(collector, member);
}

static void mark_row(void *collector, const struct value *row)
{
    cJSON *data = json_parse_text(row[0].bytes);
    if (data)
        mark_value(collector, data);
    cJSON_Delete(data);
}

static void mark_hash(void *context, const struct value *row)
{
    if (row[0].size == sizeof(struct hash))
        map_add(&((struct collector *)context)->live, hash_hex(row[0].bytes).text);
}

/* The row has a job's key, when it was claimed, and the seqs of its last base and start events. If
 * the start is the later one, the job is still taking its snapshot. */
static void protect_running_job(void *context, const struct value *row)
{
    struct collector *collector = context;
    if (!store_is_locked(collector->store, row[0].bytes))
        return;
    collector->keep_since = MIN(collector->keep_since, row[1].real);
    collector->gc->postponed |= row[2].integer <= row[3].integer;
}

static void add_if_dead(void *context, const struct value *row)
{
    struct collector *collector = context;
    if (row[0].size != sizeof(struct hash) ||
        map_get(&collector->live, hash_hex(row[0].bytes).text))
        return;
    buf_add(&collector->dead, row[0].bytes, row[0].size);
    collector->gc->blobs += !map_get(&collector->dead_chunks, hash_hex(row[0].bytes).text);
    collector->gc->bytes += row[1].integer;
}

static int mark_trees(struct collector *collector, struct error *err)
{
    for (size_t i = 0; i < collector->trees.count; i++) {
        struct hash hash;
        struct tree *tree = NULL;
        if (hash_parse(collector->trees.items[i], &hash) &&
            tree_load(&collector->store->blobs, &hash, &tree, err) < 0)
            return -1;
        for (size_t e = 0; e < tree_count(tree); e++)
            map_add(&collector->live, hash_hex(&tree_at(tree, e)->hash).text);
        tree_drop(tree);
    }
    return 0;
}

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

#define SELECT_UNCLAIMED                                                                           \
    "SELECT hash, length(data) FROM blobs WHERE touched < $1"                                      \
    " AND hash NOT IN (SELECT hash FROM uploads WHERE time > $2)"

/* The row has a large blob's hash, its chunks, and whether it is too new to be deleted. */
static void sort_large_blob(void *context, const struct value *row)
{
    struct collector *collector = context;
    bool is_dead = row[0].size == sizeof(struct hash) && !row[2].integer &&
                   !map_get(&collector->live, hash_hex(row[0].bytes).text);
    if (is_dead) {
        buf_add(&collector->dead_large, row[0].bytes, row[0].size);
        collector->gc->blobs++;
    }
    const struct hash *chunks = row[1].bytes;
    for (size_t i = 0; i < row[1].size / sizeof *chunks; i++)
        map_add(is_dead ? &collector->dead_chunks : &collector->live, hash_hex(&chunks[i]).text);
}

/* Finds the large blobs that are dead, and marks the chunks of all others. A memory file is never
 * large, so erasing one deletes none. */
static void find_dead_large(struct collector *collector, struct connection *writing, bool keeps_all)
{
    database_run(
        writing,
        "SELECT hash, chunks, CASE WHEN touched >= $1"
        " OR hash IN (SELECT hash FROM uploads WHERE time > $2) THEN 1 ELSE 0 END"
        " FROM large_blobs",
        VALUES(REAL(keeps_all ? 0 : collector->keep_since), REAL(clock_wall() - UPLOAD_GRACE_S)),
        sort_large_blob, collector);
}

static void delete_each(struct connection *writing, const char *sql, const struct buf *hashes)
{
    for (size_t at = 0; at < hashes->size; at += sizeof(struct hash))
        database_send(writing, sql, VALUES(BYTES(hashes->data + at, sizeof(struct hash))));
}

/* An erased blob is kept for a running job only if it was touched after its last write to
 * memory. */
static void find_dead(struct collector *collector, struct connection *writing,
                      const struct map *erased)
{
    struct value grace = REAL(clock_wall() - UPLOAD_GRACE_S);
    find_dead_large(collector, writing, erased != NULL);
    if (!erased) {
        database_run(writing, SELECT_UNCLAIMED, VALUES(REAL(collector->keep_since), grace),
                     add_if_dead, collector);
        return;
    }
    MAP_EACH(item, erased) {
        struct hash hash = {0};
        double before = MAX(collector->keep_since, *(const double *)item->value + 0.001);
        hash_parse(item->key, &hash);
        database_run(writing, SELECT_UNCLAIMED " AND hash = $3",
                     VALUES(REAL(before), grace, BYTES(&hash, sizeof hash)), add_if_dead,
                     collector);
    }
}

static int sweep(struct store *store, const struct map *erased, struct blob_gc_result *gc,
                 struct error *err)
{
    struct collector collector = {.store = store, .keep_since = clock_wall(), .gc = gc};
    *gc = (struct blob_gc_result){0};
    /* In one transaction, no job can be claimed and no event logged between marking and
     * deleting. */
    struct connection *writing = database_begin(store->database, ACCESS_SYNCED, err);
    if (store_is_shared(store)) /* marking leaves the connection idle for a long time */
        database_run(writing, "SET LOCAL idle_in_transaction_session_timeout = '10min'", NULL, NULL,
                     NULL);
    gc->postponed = store_is_locked(store, STORE_BLOBS_HELD);
    database_run(
        writing,
        "SELECT key, claimed,"
        " (SELECT coalesce(max(seq), 0) FROM events WHERE job = key AND type = " SQL_EVENT_BASE "),"
        " (SELECT coalesce(max(seq), 0) FROM events WHERE job = key AND type = " SQL_EVENT_START ")"
        " FROM jobs",
        NULL, protect_running_job, &collector);
    database_run(writing,
                 "SELECT data FROM events WHERE type IN (" SQL_EVENT_START ", " SQL_EVENT_BASE
                 ", " SQL_EVENT_RESULT ", " SQL_EVENT_CHANGES ", " SQL_EVENT_SAVED ","
                 " " SQL_EVENT_REBASE ", " SQL_EVENT_REWIND ", " SQL_EVENT_GRADE
                 ", " SQL_EVENT_SETTINGS ") UNION ALL "
                 "SELECT record FROM vms UNION ALL SELECT data FROM objects",
                 NULL, mark_row, &collector);
    database_run(writing,
                 "SELECT hash FROM memory_versions WHERE mode <> 0"
                 " UNION ALL SELECT hash FROM proposals WHERE state = 'waiting'",
                 NULL, mark_hash, &collector);
    int result = gc->postponed ? 0 : mark_trees(&collector, err);
    if (result == 0 && !gc->postponed)
        find_dead(&collector, writing, erased);
    if (collector.dead.size || collector.dead_large.size)
        invalidate_scans(store, writing);
    delete_each(writing, "DELETE FROM blobs WHERE hash = $1", &collector.dead);
    delete_each(writing, "DELETE FROM large_blobs WHERE hash = $1", &collector.dead_large);
    database_run(writing,
                 "DELETE FROM uploads WHERE time < $1 AND hash NOT IN (SELECT hash FROM blobs)"
                 " AND hash NOT IN (SELECT hash FROM large_blobs)",
                 VALUES(REAL(clock_wall() - UPLOAD_GRACE_S)), NULL, NULL);
    if (!store_is_shared(store))
        database_run(writing, "PRAGMA incremental_vacuum", NULL, NULL, NULL);
    if (database_end(writing) < 0)
        result = -1;
    if (result == 0)
        log_debug("deleted %lld unused blobs, %lld bytes", (long long)gc->blobs,
                  (long long)gc->bytes);
    map_release(&collector.live, NULL);
    map_release(&collector.dead_chunks, NULL);
    list_release(&collector.trees);
    buf_release(&collector.dead);
    buf_release(&collector.dead_large);
    return result;
}

int blob_gc_run(struct store *store, struct blob_gc_result *gc, struct error *err)
{
    return sweep(store, NULL, gc, err);
}

int blob_gc_erased(struct store *store, const struct map *written, struct blob_gc_result *gc,
                   struct error *err)
{
    return sweep(store, written, gc, err);
}

int store_scrub(struct store *store, struct error *err)
{
    struct connection *writing = database_begin(store->database, ACCESS_SYNCED, err);
    search_purge(store, writing);
    if (database_end(writing) < 0)
        return -1;
    return database_scrub(store->database, err);
}
