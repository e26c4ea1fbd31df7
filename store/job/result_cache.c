#include "store/job/result_cache.h"

#include "base/log.h"
#include "base/version.h"
#include "store/job/state_cache.h"
#include "store/job/summary.h"

/* result_make leaves out a warning if it cannot read a file. Such a result must not be saved. */
struct watched_blobs {
    struct blobs blobs;
    struct blobs *source;
    bool has_failed;
};

static int get_watched(struct blobs *self, const struct hash *hash, struct buf *out,
                       struct error *err)
{
    struct watched_blobs *watched = (struct watched_blobs *)self;
    int result = watched->source->get(watched->source, hash, out, err);
    watched->has_failed |= result < 0;
    return result;
}

/* Nothing is saved if the job has been removed since its log was read. */
static void save(struct store *store, const char *key, const struct log_cursor *cursor,
                 cJSON *result, const char *task)
{
    struct error err;
    cJSON *saved = cJSON_CreateObject();
    cJSON_AddItemReferenceToObject(saved, "result", result);
    json_set_string(saved, "task", task);
    char *text = json_text(saved);
    struct connection *writing =
        database_begin(store->database, ACCESS_WRITE | ACCESS_CONCURRENT, &err);
    database_send(writing,
                  "INSERT INTO results SELECT job, seq, $4, $5 FROM events"
                  " WHERE job = $1 AND seq = $2 AND time = $3 ON CONFLICT (job) DO UPDATE"
                  " SET seq = excluded.seq, version = excluded.version, data = excluded.data"
                  " WHERE results.seq < excluded.seq OR results.version <> excluded.version",
                  VALUES(TEXT(key), INTEGER(cursor->seq), REAL(cursor->time), TEXT(REINS_VERSION),
                         TEXT(text)));
    if (database_end(writing) < 0)
        log_failure(LOG_DEBUG, &err, "cannot save the result of the job %s", key);
    free(text);
    cJSON_Delete(saved);
}

static cJSON *make(struct store *store, const char *key, const struct job_state *state,
                   const struct log_cursor *cursor, bool should_save)
{
    struct watched_blobs watched = {.blobs = {.get = get_watched}, .source = &store->blobs};
    cJSON *result = result_make(state, key, &watched.blobs);
    if (should_save && cursor->bytes >= MIN_CACHED_LOG_BYTES && !watched.has_failed)
        save(store, key, cursor, result, or_empty(state->spec.task));
    return result;
}

cJSON *result_cache_make(struct store *store, const char *key, const struct job_state *state,
                         const struct log_cursor *cursor)
{
    return make(store, key, state, cursor, state_has_ended(state));
}

static void parse_row(void *saved, const struct value *row)
{
    *(cJSON **)saved = json_parse_text(row[0].bytes);
}

/* Sets *result to NULL unless one is saved for the log as it is now. */
static int load(struct store *store, const char *key, cJSON **result, char **task,
                struct error *err)
{
    cJSON *saved = NULL;
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(reading,
                 "SELECT data FROM results WHERE job = $1 AND version = $2"
                 " AND seq = (SELECT max(seq) FROM events WHERE job = $1)",
                 VALUES(TEXT(key), TEXT(REINS_VERSION)), parse_row, &saved);
    int outcome = database_end(reading);
    *result = outcome < 0 ? NULL : cJSON_DetachItemFromObjectCaseSensitive(saved, "result");
    if (*result)
        *task = xstrdup(json_string(saved, "task", ""));
    cJSON_Delete(saved);
    return outcome;
}

cJSON *result_cache_get(struct store *store, const char *key, char **task, struct error *err)
{
    cJSON *result;
    if (load(store, key, &result, task, err) < 0 || result)
        return result;
    struct cached_state *cached = state_cache_borrow(store, key, err);
    if (!cached)
        return NULL;
    /* A running job's result is soon outdated, so it is saved only when it took a replay. That
     * spares the next command, which has no state in memory, until the job moves on. */
    bool is_running = cached->state.status == JOB_RUNNING;
    result = make(store, key, &cached->state, &cached->cursor, !is_running || cached->was_replayed);
    *task = xstrdup(or_empty(cached->state.spec.task));
    state_cache_return(cached, is_running);
    return result;
}
