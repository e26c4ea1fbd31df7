#include "store/blob_marks.h"

#include <math.h>

#include "base/clock.h"
#include "overlay/tree.h"
#include "store/uploads.h"

/* A row's time can be this long before its commit, or come from a server whose clock is behind. */
#define TIME_MARGIN_S 600
#define SELECT_EVENTS                                                                              \
    "SELECT data FROM events WHERE type IN (" SQL_EVENT_START ", " SQL_EVENT_BASE                  \
    ", " SQL_EVENT_RESULT ", " SQL_EVENT_CHANGES ", " SQL_EVENT_SAVED ", " SQL_EVENT_REBASE        \
    ", " SQL_EVENT_REWIND ", " SQL_EVENT_GRADE ", " SQL_EVENT_SETTINGS ", " SQL_EVENT_COMMITS ")"
#define LAST_EVENT(type)                                                                           \
    "(SELECT coalesce(max(seq), 0) FROM events WHERE job = $1 AND type = " type ")"

struct job_stamp {
    double created, claimed;
    int64_t epoch, seq;
    int64_t marked; /* the events up to this seq need not be read again */
};

/* The keys of the rows that are new or have changed. */
struct changes {
    struct map *known;
    struct list keys;
};

static void mark_value(struct blob_marks *marks, const cJSON *value)
{
    const cJSON *member;
    bool is_tree = streq(value->string, "tree");
    if (json_number(value, "blob_expires", INFINITY) < marks->keep_since)
        return;
    if (cJSON_IsString(value) && (is_tree || streq(value->string, "blob")))
        map_add(&marks->live, value->valuestring);
    if (cJSON_IsString(value) && is_tree && map_add(&marks->trees, value->valuestring))
        list_add(&marks->unread_trees, value->valuestring);
    cJSON_ArrayForEach(member, value)
        mark_value(marks, member);
}

static bool is_cancelled(const struct blob_marks *marks)
{
    return marks->cancelled && *marks->cancelled;
}

static void mark_row(void *marks, const struct value *row)
{
    cJSON *data = is_cancelled(marks) ? NULL : json_parse_text(row[0].bytes);
    if (data)
        mark_value(marks, data);
    cJSON_Delete(data);
}

static void mark_hashes(void *context, const struct value *row)
{
    const struct hash *hashes = row[0].bytes;
    for (size_t i = 0; i < row[0].size / sizeof *hashes; i++)
        map_add(&((struct blob_marks *)context)->live, hash_hex(&hashes[i]).text);
}

/* A user's own JSON, such as metadata, can have a "tree" that names nothing in the store. */
static int mark_trees(struct blob_marks *marks, struct error *err)
{
    for (size_t i = 0; i < marks->unread_trees.count && !is_cancelled(marks); i++) {
        struct hash hash;
        struct tree *tree = NULL;
        if (hash_parse(marks->unread_trees.items[i], &hash) &&
            tree_load(&marks->store->blobs, &hash, &tree, err) < 0 && err->kind != ERR_NOT_FOUND)
            return -1;
        for (size_t e = 0; e < tree_count(tree); e++)
            map_add(&marks->live, hash_hex(&tree_at(tree, e)->hash).text);
        tree_drop(tree);
    }
    list_release(&marks->unread_trees);
    return is_cancelled(marks) ? error_set(err, ERR_CANCELLED, NULL, "cancelled") : 0;
}

static void note_job(void *context, const struct value *row)
{
    struct changes *changes = context;
    const struct job_stamp *old = map_get(changes->known, row[0].bytes);
    struct job_stamp now = {.created = row[1].real,
                            .claimed = row[2].real,
                            .epoch = row[3].integer,
                            .seq = row[4].integer};
    if (old && old->created == now.created && old->claimed == now.claimed &&
        old->epoch == now.epoch && old->seq <= now.seq)
        now.marked = old->seq;
    if (now.marked && now.marked == now.seq)
        return;
    list_add(&changes->keys, row[0].bytes);
    free(map_put(changes->known, row[0].bytes, xmemdup(&now, sizeof now)));
}

/* If a job's last start is later than its last base, it is still taking its snapshot. */
static void protect_running_job(struct blob_marks *marks, struct connection *connection,
                                const char *key, const struct job_stamp *stamp)
{
    marks->keep_since = MIN(marks->keep_since, stamp->claimed);
    marks->is_postponed |= database_run(connection,
                                        "SELECT 1 WHERE " LAST_EVENT(
                                            SQL_EVENT_BASE) " <= " LAST_EVENT(SQL_EVENT_START),
                                        VALUES(TEXT(key)), NULL, NULL) > 0;
}

/* A job that begins to run is claimed first, which changes its row. */
static void check_jobs(struct blob_marks *marks, struct connection *connection, bool reads_logs)
{
    struct changes changes = {.known = &marks->jobs};
    marks->is_postponed |= store_is_locked(marks->store, STORE_BLOBS_HELD);
    database_run(connection, "SELECT key, created, claimed, epoch, seq FROM jobs", NULL, note_job,
                 &changes);
    for (size_t i = 0; i < changes.keys.count && !is_cancelled(marks); i++) {
        const char *key = changes.keys.items[i];
        const struct job_stamp *stamp = map_get(&marks->jobs, key);
        if (store_is_locked(marks->store, key))
            protect_running_job(marks, connection, key, stamp);
        if (reads_logs)
            database_run(connection, SELECT_EVENTS " AND job = $1 AND seq > $2",
                         VALUES(TEXT(key), INTEGER(stamp->marked)), mark_row, marks);
    }
    list_release(&changes.keys);
}

static void note_object(void *context, const struct value *row)
{
    struct changes *changes = context;
    const int64_t *version = map_get(changes->known, row[0].bytes);
    if (version && *version == row[1].integer)
        return;
    list_add(&changes->keys, row[0].bytes);
    free(map_put(changes->known, row[0].bytes, xmemdup(&row[1].integer, sizeof row[1].integer)));
}

static void check_objects(struct blob_marks *marks, struct connection *connection, bool reads_data)
{
    struct changes changes = {.known = &marks->objects};
    database_run(connection, "SELECT id, version FROM objects", NULL, note_object, &changes);
    for (size_t i = 0; reads_data && i < changes.keys.count; i++)
        database_run(connection, "SELECT data FROM objects WHERE id = $1",
                     VALUES(TEXT(changes.keys.items[i])), mark_row, marks);
    list_release(&changes.keys);
}

static void mark_small_rows(struct blob_marks *marks, struct connection *connection, double since)
{
    database_run(connection, "SELECT record FROM vms", NULL, mark_row, marks);
    database_run(connection,
                 "SELECT hash FROM memory_versions WHERE mode <> 0 AND time >= $1"
                 " UNION ALL SELECT hash FROM proposals WHERE state = 'waiting'"
                 " UNION ALL SELECT hash FROM uploads WHERE time > $2",
                 VALUES(REAL(since), REAL(MAX(since, clock_wall() - UPLOAD_GRACE_S))), mark_hashes,
                 marks);
}

int blob_marks_start(struct blob_marks *marks, struct error *err)
{
    marks->started = clock_wall();
    struct connection *reading = database_begin(marks->store->database, ACCESS_READ, err);
    check_jobs(marks, reading, false);
    if (!marks->is_postponed) {
        check_objects(marks, reading, false);
        database_run(reading, SELECT_EVENTS " UNION ALL SELECT data FROM objects", NULL, mark_row,
                     marks);
        mark_small_rows(marks, reading, 0);
    }
    return database_end(reading) < 0 ? -1 : mark_trees(marks, err);
}

int blob_marks_update(struct blob_marks *marks, struct connection *writing, struct error *err)
{
    check_jobs(marks, writing, true);
    check_objects(marks, writing, true);
    mark_small_rows(marks, writing, marks->started - TIME_MARGIN_S);
    return mark_trees(marks, err);
}

static void note_large_blob(void *context, const struct value *row)
{
    struct changes *changes = context;
    if (row[0].size == sizeof(struct hash) && map_add(changes->known, hash_hex(row[0].bytes).text))
        list_add(&changes->keys, hash_hex(row[0].bytes).text);
}

void blob_marks_add_chunks(struct blob_marks *marks, struct connection *connection)
{
    struct changes changes = {.known = &marks->large};
    database_run(connection, "SELECT hash FROM large_blobs", NULL, note_large_blob, &changes);
    for (size_t i = 0; i < changes.keys.count; i++) {
        struct hash hash = {0};
        hash_parse(changes.keys.items[i], &hash);
        database_run(connection, "SELECT chunks FROM large_blobs WHERE hash = $1",
                     VALUES(BYTES(&hash, sizeof hash)), mark_hashes, marks);
    }
    list_release(&changes.keys);
}

bool blob_marks_has(const struct blob_marks *marks, const struct hash *hash)
{
    return map_get(&marks->live, hash_hex(hash).text) != NULL;
}

void blob_marks_release(struct blob_marks *marks)
{
    map_release(&marks->live, NULL);
    map_release(&marks->trees, NULL);
    map_release(&marks->large, NULL);
    list_release(&marks->unread_trees);
    map_release(&marks->jobs, free);
    map_release(&marks->objects, free);
}
