#include "store/blob_gc.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/map.h"
#include "base/path.h"
#include "overlay/tree.h"
#include "store/search/search.h"
#include "store/uploads.h"

#define SCANS "scans"

struct marking {
    struct store *store;
    struct map live; /* by hash, in hex */
    struct list trees;
    double spared_from; /* a running job's newest blobs are not in its log yet */
    struct swept *swept;
    struct buf dead;
};

static void mark_value(struct marking *marking, const cJSON *value)
{
    const cJSON *member;
    if (cJSON_IsString(value) && streq(value->string, "blob"))
        map_add(&marking->live, value->valuestring);
    if (cJSON_IsString(value) && streq(value->string, "tree") &&
        map_add(&marking->live, value->valuestring))
        list_add(&marking->trees, value->valuestring);
    cJSON_ArrayForEach(member, value)
        mark_value(marking, member);
}

static void mark_row(void *marking, const struct value *row)
{
    cJSON *data = json_parse_text(row[0].bytes);
    if (data)
        mark_value(marking, data);
    cJSON_Delete(data);
}

static void mark_hash(void *context, const struct value *row)
{
    if (row[0].size == sizeof(struct hash))
        map_add(&((struct marking *)context)->live, hash_hex(row[0].bytes).text);
}

static void note_running(void *context, const struct value *row)
{
    struct marking *marking = context;
    if (!store_is_locked(marking->store, row[0].bytes))
        return;
    marking->spared_from = MIN(marking->spared_from, row[1].real);
    marking->swept->put_off |= row[2].integer <= row[3].integer;
}

static void note_if_dead(void *context, const struct value *row)
{
    struct marking *marking = context;
    if (row[0].size != sizeof(struct hash) || map_get(&marking->live, hash_hex(row[0].bytes).text))
        return;
    buf_add(&marking->dead, row[0].bytes, row[0].size);
    marking->swept->blobs++;
    marking->swept->bytes += row[1].integer;
}

static int mark_trees(struct marking *marking, struct error *err)
{
    for (size_t i = 0; i < marking->trees.count; i++) {
        struct hash hash;
        struct tree *tree = NULL;
        if (hash_parse(marking->trees.items[i], &hash) &&
            tree_load(&marking->store->blobs, &hash, &tree, err) < 0)
            return -1;
        for (size_t e = 0; e < tree_count(tree); e++)
            map_add(&marking->live, hash_hex(&tree->entries[e].hash).text);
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

/* They name blobs without holding them. */
static void forget_scans(const struct store *store, struct connection *writing)
{
    if (store_is_shared(store))
        database_send(writing, "UPDATE sweeps SET n = n + 1", NULL);
    char *scans = path_join(store->folder, SCANS);
    folder_remove_at(AT_FDCWD, scans);
    free(scans);
}

#define SELECT_UNCLAIMED                                                                           \
    "SELECT hash, length(data) FROM blobs WHERE touched < $1"                                      \
    " AND hash NOT IN (SELECT hash FROM uploads WHERE time > $2)"

/* A running job does not hold an erased blob just because it wrote that to memory. */
static void find_dead(struct marking *marking, struct connection *writing, const struct map *erased)
{
    struct value grace = REAL(clock_wall() - UPLOAD_GRACE_S);
    if (!erased) {
        database_run(writing, SELECT_UNCLAIMED, VALUES(REAL(marking->spared_from), grace),
                     note_if_dead, marking);
        return;
    }
    MAP_EACH(item, erased) {
        struct hash hash = {0};
        double before = MAX(marking->spared_from, *(const double *)item->value + 0.001);
        hash_parse(item->key, &hash);
        database_run(writing, SELECT_UNCLAIMED " AND hash = $3",
                     VALUES(REAL(before), grace, BYTES(&hash, sizeof hash)), note_if_dead, marking);
    }
}

static int sweep(struct store *store, const struct map *erased, struct swept *swept,
                 struct error *err)
{
    struct marking marking = {.store = store, .spared_from = clock_wall(), .swept = swept};
    *swept = (struct swept){0};
    /* One transaction, so that no job is claimed and no event logged between marking and freeing.
     */
    struct connection *writing = database_begin(store->database, ACCESS_SYNCED, err);
    if (store_is_shared(store)) /* marking leaves the connection idle for long */
        database_run(writing, "SET LOCAL idle_in_transaction_session_timeout = '10min'", NULL, NULL,
                     NULL);
    swept->put_off = store_is_locked(store, STORE_BLOBS_HELD);
    database_run(
        writing,
        "SELECT key, claimed,"
        " (SELECT coalesce(max(seq), 0) FROM events WHERE job = key AND type = " SQL_EVENT_BASE "),"
        " (SELECT coalesce(max(seq), 0) FROM events WHERE job = key AND type = " SQL_EVENT_START ")"
        " FROM jobs",
        NULL, note_running, &marking);
    database_run(writing,
                 "SELECT data FROM events WHERE type IN (" SQL_EVENT_START ", " SQL_EVENT_BASE
                 ", " SQL_EVENT_RESULT ", " SQL_EVENT_CHANGES ", " SQL_EVENT_SAVED ","
                 " " SQL_EVENT_REBASE ") UNION ALL "
                 "SELECT record FROM vms",
                 NULL, mark_row, &marking);
    database_run(writing,
                 "SELECT hash FROM memory_versions"
                 " UNION ALL SELECT hash FROM proposals WHERE state = 'waiting'",
                 NULL, mark_hash, &marking);
    int result = swept->put_off ? 0 : mark_trees(&marking, err);
    if (result == 0 && !swept->put_off)
        find_dead(&marking, writing, erased);
    if (marking.dead.size)
        forget_scans(store, writing);
    for (size_t at = 0; at < marking.dead.size; at += sizeof(struct hash))
        database_send(writing, "DELETE FROM blobs WHERE hash = $1",
                      VALUES(BYTES(marking.dead.data + at, sizeof(struct hash))));
    database_run(writing,
                 "DELETE FROM uploads WHERE time < $1 AND hash NOT IN (SELECT hash FROM blobs)",
                 VALUES(REAL(clock_wall() - UPLOAD_GRACE_S)), NULL, NULL);
    if (!store_is_shared(store))
        database_run(writing, "PRAGMA incremental_vacuum", NULL, NULL, NULL);
    result = database_end(writing) < 0 ? -1 : result;
    map_release(&marking.live, NULL);
    list_release(&marking.trees);
    buf_release(&marking.dead);
    return result;
}

int store_sweep(struct store *store, struct swept *swept, struct error *err)
{
    return sweep(store, NULL, swept, err);
}

int store_sweep_erased(struct store *store, const struct map *written, struct swept *swept,
                       struct error *err)
{
    return sweep(store, written, swept, err);
}

int store_scrub(struct store *store, struct error *err)
{
    struct connection *writing = database_begin(store->database, ACCESS_SYNCED, err);
    search_purge(store, writing);
    return database_end(writing) < 0 ? -1 : database_scrub(store->database, err);
}
