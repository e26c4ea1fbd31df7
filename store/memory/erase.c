/* Erases a memory file permanently, with its history and its bytes. */
#include <unistd.h>

#include "base/clock.h"
#include "base/path.h"
#include "store/audit.h"
#include "store/blob_gc.h"
#include "store/memory/sql.h"
#include "store/search/search.h"

#define SWEEP_PAUSE_US 200000

struct erasure {
    struct store *store;
    const struct memory_user *user;
    const char *path;
    cJSON *outcome;
    char *space;
    bool writable;
    struct map written; /* content hash to the time of its last write */
    struct list keys;   /* of the jobs whose logs used the file */
    size_t other_jobs;
};

static void read_space(void *context, const struct value *row)
{
    struct erasure *e = context;
    string_set(&e->space, row[0].bytes);
    e->writable = row[1].integer || path_inside(e->path, STORES); /* even an archived one */
}

void memory_note_content(void *written, const struct value *row)
{
    if (row[0].size == sizeof(struct hash))
        free(map_put(written, hash_hex(row[0].bytes).text,
                     xmemdup(&row[1].real, sizeof row[1].real)));
}

static void read_job(void *context, const struct value *row)
{
    struct erasure *e = context;
    const char *key = row[0].bytes;
    list_add(&e->keys, key);
    if (row[1].integer)
        cJSON_AddItemToArray(json_get(e->outcome, "jobs"),
                             cJSON_CreateString(row[2].integer ? memory_job_id(key) : key));
    else
        e->other_jobs++;
}

/* Finds the jobs whose events mention the path, as they do for each memory read or written. */
static void find_jobs(struct erasure *e, struct connection *writing)
{
    const struct memory_user *user = e->user;
    struct buf mention = {0};
    /* A job knows a memory store under another folder. */
    const char *in_store = path_inside(e->path, STORES);
    json_quote(&mention, in_store ? strchr(in_store, '/') : e->path);
    buf_resize(&mention, mention.size - 1);
    json_set(e->outcome, "jobs", cJSON_CreateArray());
    database_run(writing,
                 "SELECT key, CASE WHEN " USER_CONTROLS_JOB " THEN 1 ELSE 0 END,"
                 " CASE WHEN owner = $1 THEN 1 ELSE 0 END FROM jobs"
                 " WHERE (substr($3, 1, 1) = '/' OR coalesce(owner, '') = coalesce($2, ''))"
                 " AND EXISTS (SELECT 1 FROM events WHERE job = jobs.key"
                 " AND type IN (" SQL_EVENT_REPLY ", " SQL_EVENT_RESULT ", " SQL_EVENT_CHANGES
                 ", " SQL_EVENT_SAVED ") AND replace(data, $4, '') <> data)"
                 " AND ($5 = '' OR EXISTS (SELECT 1 FROM events WHERE job = jobs.key"
                 " AND type = " SQL_EVENT_START " AND replace(data, $5, '') <> data))"
                 " ORDER BY created",
                 VALUES(TEXT(user->name),
                        TEXT(user->removed_user ? user->removed_user : user->name), TEXT(e->space),
                        TEXT(buf_text(&mention) + 1), TEXT(memory_store_at(e->path).text)),
                 read_job, e);
    json_set_number(e->outcome, "other_jobs", (double)e->other_jobs);
    buf_release(&mention);
}

/* Returns whether the file had any version or proposal. */
static bool delete_rows(struct erasure *e, struct connection *writing)
{
    const struct value *file = VALUES(TEXT(e->space), TEXT(e->path));
    database_run(writing,
                 "SELECT hash, max(time) FROM (SELECT space, path, mode, hash, time"
                 " FROM memory_versions UNION ALL SELECT space, path, mode, hash, time"
                 " FROM proposals) AS written WHERE space = $1 AND path = $2 AND mode <> 0"
                 " GROUP BY hash",
                 file, memory_note_content, &e->written);
    int64_t versions = database_run(
        writing, "DELETE FROM memory_versions WHERE space = $1 AND path = $2", file, NULL, NULL);
    int64_t proposals = database_run(
        writing, "DELETE FROM proposals WHERE space = $1 AND path = $2", file, NULL, NULL);
    if (!versions && !proposals)
        return false;
    database_send(writing, "DELETE FROM memory_heads WHERE space = $1 AND path = $2", file);
    database_send(writing, "UPDATE memory_spaces SET writes = writes + 1 WHERE space = $1",
                  VALUES(TEXT(e->space)));
    json_set_number(e->outcome, "versions", (double)versions);
    json_set_number(e->outcome, "proposals", (double)proposals);
    find_jobs(e, writing);
    for (size_t i = 0; i < e->keys.count; i++)
        search_forget_job(e->store, writing, e->keys.items[i]);
    audit_write(e->store, writing, NULL, e->user->name, "memory_erase",
                audit_data("path", e->path, NULL));
    return true;
}

static int delete_file(struct erasure *e, struct error *err)
{
    struct connection *writing = database_begin(e->store->database, ACCESS_SYNCED, err);
    database_run(writing,
                 WITH_SPACES_AT "SELECT space, writable FROM s"
                                " WHERE substr($4, 1, length(folder) + 1) = folder || '/'",
                 VALUES(PATH_VALUES(e->user, e->path)), read_space, e);
    bool found = e->writable && delete_rows(e, writing);
    if (database_end(writing) < 0)
        return -1;
    if (e->space && !e->writable)
        return error_set(err, ERR_DENIED, "Ask an admin.", "you may not change %.300s", e->path);
    if (found)
        return 0;
    return error_set(err, ERR_NOT_FOUND, "Give the path of one file.",
                     "%.300s has no versions and no proposals", e->path);
}

int memory_free_contents(struct store *store, const struct map *written, struct error *err)
{
    struct blob_gc_result gc;
    double deadline = clock_steady() + ERASE_WAIT_S;
    int result;
    while ((result = blob_gc_erased(store, written, &gc, err)) == 0 && gc.postponed &&
           clock_steady() < deadline)
        usleep(SWEEP_PAUSE_US);
    return result < 0 ? -1 : gc.postponed;
}

static int free_contents(struct erasure *e, struct error *err)
{
    int result = memory_free_contents(e->store, &e->written, err);
    int64_t kept = 0;
    struct connection *reading = database_begin(e->store->database, ACCESS_READ, err);
    MAP_EACH(item, &e->written) {
        struct hash hash = {0};
        hash_parse(item->key, &hash);
        kept += database_run(reading, "SELECT 1 FROM blobs WHERE hash = $1 AND length(data) > 0",
                             VALUES(HASH(hash)), NULL, NULL);
    }
    json_set_number(e->outcome, "kept", (double)kept);
    return database_end(reading) < 0 ? -1 : result;
}

int store_memory_erase(struct store *store, const struct memory_user *user, const char *path,
                       cJSON *outcome, struct error *err)
{
    struct erasure e = {.store = store, .user = user, .path = path, .outcome = outcome};
    json_set_string(outcome, "path", path);
    int result = delete_file(&e, err);
    if (result == 0 &&
        (free_contents(&e, err) < 0 || (e.keys.count && search_purge(store, err) < 0) ||
         database_scrub(store->database, ERASE_WAIT_S, err) < 0)) {
        error_context(err, "the file is gone, but its bytes stay until `reins gc` has run");
        result = -1;
    }
    free(e.space);
    map_release(&e.written, free);
    list_release(&e.keys);
    return result;
}
