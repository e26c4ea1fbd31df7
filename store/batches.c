#include "store/batches.h"

#include "base/clock.h"
#include "base/log.h"
#include "config/secret_cache.h"
#include "store/audit.h"
#include "store/events.h"
#include "store/inbox_type.h"
#include "store/job/spec.h"
#include "store/job/summary.h"

void batch_record_release(struct batch_record *batch)
{
    free(batch->key);
    free(batch->owner);
}

/* A server's job ids have no slash, since OWNER/ID names another user's job. */
char *batch_job_key(const struct batch_record *batch, const char *id)
{
    return job_key_for_batch_line(batch->key, id);
}

static void read_batch(void *context, const struct value *row)
{
    *(struct batch_record *)context = (struct batch_record){.key = xstrdup(row[0].bytes),
                                                            .owner = xstrdup(row[1].bytes),
                                                            .slots = row[2].integer,
                                                            .usd = row[3].real};
}

int batches_get(struct store *store, const char *key, struct batch_record *batch, struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(reading, "SELECT key, owner, slots, usd FROM batches WHERE key = $1",
                 VALUES(TEXT(key)), read_batch, batch);
    return database_end(reading);
}

int batches_get_of_job(struct store *store, const char *job_key, struct batch_record *batch,
                       struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(reading,
                 "SELECT key, owner, slots, usd FROM batches"
                 " WHERE key = (SELECT batch FROM jobs WHERE jobs.key = $1)",
                 VALUES(TEXT(job_key)), read_batch, batch);
    return database_end(reading);
}

static void add_number(void *sum, const struct value *row)
{
    *(double *)sum += row[0].real;
}

int batches_spent(struct store *store, const struct batch_record *batch, double *usd,
                  struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(reading, "SELECT coalesce(sum(usd), 0.0) FROM batch_spending WHERE batch = $1",
                 VALUES(TEXT(batch->key)), add_number, usd);
    return database_end(reading);
}

/* $1 is the time. A job that wants a slot is queued, whatever its log last said. */
#define SELECT_JOBS                                                                                \
    "SELECT key, CASE WHEN due <= $1 AND holder IS NULL THEN " SQL_JOB_QUEUED                      \
    " WHEN due <= $1 THEN " SQL_JOB_RUNNING " ELSE status END, summary,"                           \
    " CASE WHEN " JOB_IS_UNSTARTED " THEN 1 ELSE 0 END,"                                           \
    " CASE WHEN status = $2 THEN (SELECT data FROM events WHERE job = jobs.key"                    \
    "  AND events.seq = jobs.seq) END,"                                                            \
    " CASE WHEN " JOB_WAS_SKIPPED " THEN 1 ELSE 0 END FROM jobs WHERE seq > 0 AND "
/* A user's own job can have the same id as a line, and a batch must not replace that job. */
#define JOB_IS_UNSTARTED                                                                           \
    "batch <> '' AND epoch = 0 AND holder IS NULL"                                                 \
    " AND NOT EXISTS (SELECT 1 FROM mail WHERE job = jobs.key)"
/* Its log has only the "start" that its batch wrote, and the "end" of a cancellation. */
#define JOB_WAS_SKIPPED                                                                            \
    "batch <> '' AND status = " SQL_JOB_CANCELLED " AND seq = 2 AND holder IS NULL"                \
    " AND NOT EXISTS (SELECT 1 FROM mail WHERE job = jobs.key)"
/* The second condition lets the database use the partial index. */
#define IN_BATCH "batch = $3 AND batch <> ''"
#define IS_ACTIVE "(due <= $1 OR status IN (" SQL_JOB_RUNNING ", " SQL_JOB_QUEUED "))"

struct job_reader {
    size_t prefix_size;
    batch_job_function *each;
    void *context;
};

static void read_job(void *context, const struct value *row)
{
    const struct job_reader *reader = context;
    cJSON *end = row[4].bytes ? json_parse_text(row[4].bytes) : NULL;
    struct batch_job job = {.id = (const char *)row[0].bytes + reader->prefix_size,
                            .status = job_status_parse(row[1].bytes),
                            .summary = row[2].bytes,
                            .is_unstarted = row[3].integer,
                            .was_skipped = row[5].integer,
                            .ended_by_budget = json_bool(end, "budget", false)};
    reader->each(reader->context, &job);
    cJSON_Delete(end);
}

int batches_list_jobs(struct store *store, const struct batch_record *batch, bool only_active,
                      batch_job_function *each, void *context, struct error *err)
{
    char *prefix = batch_job_key(batch, "");
    struct job_reader reader = {strlen(prefix), each, context};
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(reading,
                 only_active ? SELECT_JOBS IN_BATCH " AND " IS_ACTIVE : SELECT_JOBS IN_BATCH,
                 VALUES(REAL(clock_wall()), TEXT(job_status_name(JOB_LIMIT)), TEXT(batch->key)),
                 read_job, &reader);
    free(prefix);
    return database_end(reading);
}

int batches_get_job(struct store *store, const struct batch_record *batch, const char *id,
                    batch_job_function *each, void *context, struct error *err)
{
    char *key = batch_job_key(batch, id);
    struct job_reader reader = {strlen(key) - strlen(id), each, context};
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(reading, SELECT_JOBS "key = $3",
                 VALUES(REAL(clock_wall()), TEXT(job_status_name(JOB_LIMIT)), TEXT(key)), read_job,
                 &reader);
    free(key);
    return database_end(reading);
}

bool batches_job_is_queued(struct store *store, const char *key)
{
    struct error err;
    struct connection *reading = database_begin(store->database, ACCESS_READ, &err);
    bool is_queued =
        database_run(reading, "SELECT 1 FROM jobs WHERE key = $1 AND status = " SQL_JOB_QUEUED,
                     VALUES(TEXT(key)), NULL, NULL);
    if (database_end(reading) < 0)
        log_failure(LOG_WARN, &err, "cannot tell whether %s has started", key);
    return is_queued;
}

struct batch_writer {
    struct store *store;
    const struct config *config;
    const struct batch_record *batch;
    const char *shared;
    struct connection *connection;
    double time;
    const char *started_id; /* of a job that started before it could be replaced, or NULL */
};

/* Jobs start in the order of their times, so no two lines may have the same. */
static double next_time(struct batch_writer *w)
{
    w->time = MAX(clock_wall(), w->time + 1e-6);
    return w->time;
}

/* Fills in the "start" event and the summary. Returns the project's name. */
static char *make_first_append(const struct batch_writer *w, const char *spec_text,
                               struct append *append)
{
    struct job_state state = {0};
    struct job_spec *spec = job_spec_from_text(spec_text);
    cJSON *start = spec_start_event(spec, w->config, 1);
    char *task = cJSON_GetStringValue(json_get(start, "task"));
    secrets_redact(task, strlen(task));
    *PUSH(append->events, append->count) =
        (struct event){.time = clock_wall(), .type = EVENT_START, .data = json_text(start)};
    state_apply(&state, EVENT_START, start);
    cJSON *summary = result_summary(&state, append->key);
    /* A server's queue says by itself that a job waits. */
    append->status = w->batch->owner ? JOB_RUNNING : JOB_QUEUED;
    job_status_set(summary, append->status);
    append->summary = json_text(summary);
    char *project = xstrdup(job_spec_project_label(spec));
    cJSON_Delete(summary);
    job_spec_free(spec);
    state_release(&state);
    return project;
}

static void finish_removal(struct batch_writer *w, const char *key)
{
    database_send(w->connection, "DELETE FROM events WHERE job = $1", VALUES(TEXT(key)));
    database_send(w->connection, "DELETE FROM job_holdings WHERE job = $1", VALUES(TEXT(key)));
    database_send(w->connection, "DELETE FROM results WHERE job = $1", VALUES(TEXT(key)));
    audit_write(w->store, w->connection, key, w->batch->owner, "remove", NULL);
}

static bool remove_if_changed(struct batch_writer *w, const struct append *append,
                              bool also_if_skipped)
{
    if (!database_run(
            w->connection,
            "DELETE FROM jobs WHERE key = $1"
            " AND ((" JOB_IS_UNSTARTED ") OR ($3 = 1 AND " JOB_WAS_SKIPPED "))"
            " AND NOT EXISTS (SELECT 1 FROM events WHERE job = $1 AND data = $2)",
            VALUES(TEXT(append->key), TEXT(append->events->data), INTEGER(also_if_skipped)), NULL,
            NULL))
        return false;
    finish_removal(w, append->key);
    return true;
}

static bool remove_if_unstarted(struct batch_writer *w, const char *key)
{
    if (!database_run(w->connection, "DELETE FROM jobs WHERE key = $1 AND " JOB_IS_UNSTARTED,
                      VALUES(TEXT(key)), NULL, NULL))
        return false;
    finish_removal(w, key);
    return true;
}

/* Returns false if the stored job stays. */
static bool create_job(struct batch_writer *w, const char *key, const struct batch_change *change)
{
    struct append append = {.key = xstrdup(key)};
    char *project = make_first_append(w, change->spec, &append);
    bool is_created = change->action == BATCH_CREATE ||
                      remove_if_changed(w, &append, change->action == BATCH_REPLACE);
    if (is_created) {
        struct new_job job = {.owner = w->batch->owner,
                              .shared = w->shared,
                              .project = project,
                              .batch = w->batch->key,
                              .time = next_time(w)};
        is_created = store_insert_job(w->store, w->connection, &append, &job);
    }
    append_release(&append);
    free(project);
    return is_created;
}

static void requeue_job(struct batch_writer *w, const char *key, const struct batch_change *change)
{
    bool retries = change->action == BATCH_RETRY;
    enum inbox_type message = change->action == BATCH_REGRADE ? INBOX_REGRADE : INBOX_RESUME;
    const char *type = inbox_type_name(retries ? INBOX_RETRY : message);
    const char *text = change->action == BATCH_RESUME ? "" : change->spec;
    /* The message keeps the job queued if a server gives it back, or dies, before it has run. */
    database_send(w->connection, "INSERT INTO mail (job, type, text) VALUES ($1, $2, $3)",
                  VALUES(TEXT(key), TEXT(type), TEXT(text)));
    if (!retries)
        audit_write(w->store, w->connection, key, w->batch->owner, type, NULL);
    if (w->batch->owner)
        database_send(w->connection, "UPDATE jobs SET due = $2 WHERE key = $1",
                      VALUES(TEXT(key), REAL(next_time(w))));
}

static void add_job_cost(void *usd, const struct value *row)
{
    cJSON *summary = json_parse_text(row[0].bytes);
    *(double *)usd += json_number(summary, "usd_of_all_attempts", 0);
    cJSON_Delete(summary);
}

/* Adds the jobs with keys from `first` to `last` to the batch, with what they have cost so far. */
static void adopt_jobs(struct batch_writer *w, const char *first, const char *last)
{
    double usd = 0;
    database_run(w->connection,
                 "UPDATE jobs SET batch = $3 WHERE key >= $1 AND key <= $2 AND batch = ''"
                 " AND seq > 0 AND " IS_NO_SUBAGENT " RETURNING summary",
                 VALUES(TEXT(first), TEXT(last), TEXT(w->batch->key)), add_job_cost, &usd);
    if (usd > 0)
        database_send(w->connection, "INSERT INTO batch_spending VALUES ($1, $2)",
                      VALUES(TEXT(w->batch->key), REAL(usd)));
}

/* A batch is stored only once it has a job. */
static void write_settings(struct batch_writer *w)
{
    const struct batch_record *batch = w->batch;
    struct value key = TEXT(batch->key), slots = INTEGER(batch->slots), usd = REAL(batch->usd);
    if (database_run(w->connection, "UPDATE batches SET slots = $2, usd = $3 WHERE key = $1",
                     VALUES(key, slots, usd), NULL, NULL))
        return;
    /* Schema 1 has no batches, but the keys of the operator's jobs say which they belong to. */
    if (!batch->owner) {
        char *first = batch_job_key(batch, ""), *last = batch_job_key(batch, "\xff");
        adopt_jobs(w, first, last);
        free(first);
        free(last);
    }
    if (database_run(w->connection, "SELECT 1 FROM jobs WHERE batch = $1 AND batch <> '' LIMIT 1",
                     VALUES(key), NULL, NULL))
        database_send(w->connection,
                      "INSERT INTO batches VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
                      VALUES(key, TEXT(batch->owner), slots, usd));
}

static void write_change(struct batch_writer *w, struct batch_change *change)
{
    char *key = batch_job_key(w->batch, change->id);
    bool is_created = false;
    switch (change->action) {
    case BATCH_KEEP:
        break;
    case BATCH_CREATE:
    case BATCH_UPDATE:
    case BATCH_REPLACE:
        is_created = create_job(w, key, change);
        break;
    case BATCH_REMOVE:
        change->is_removed = remove_if_unstarted(w, key);
        break;
    case BATCH_RESUME:
    case BATCH_RETRY:
    case BATCH_REGRADE:
        requeue_job(w, key, change);
        break;
    }
    if (!is_created && change->action == BATCH_REPLACE)
        w->started_id = change->id;
    /* The job may have been submitted on its own. */
    if (!is_created && change->action != BATCH_REMOVE)
        adopt_jobs(w, key, key);
    free(key);
}

int batches_write(struct store *store, const struct config *config,
                  const struct batch_record *batch, struct batch_change *changes, size_t count,
                  const char *shared, struct error *err)
{
    struct batch_writer w = {.store = store,
                             .config = config,
                             .batch = batch,
                             .shared = shared,
                             .connection = database_begin(store->database, ACCESS_SYNCED, err)};
    for (size_t i = 0; i < count; i++)
        write_change(&w, &changes[i]);
    write_settings(&w);
    if (database_end(w.connection) < 0)
        return -1;
    if (w.started_id)
        return error_set(err, ERR_CONFLICT, "Give the line a new id, or choose a new --out.",
                         "the id \"%s\" has just started as a different job", w.started_id);
    return 0;
}
