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

static void add_number(void *sum, const struct value *row)
{
    *(double *)sum += row[0].real;
}

/* A user's spending outlives their jobs, so removing one gives no budget back. */
static int add_user_spending(struct store *store, const char *owner, const char *prefix,
                             double *usd, struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(reading,
                 "SELECT coalesce(sum(usd), 0.0) FROM spending WHERE owner = $1"
                 " AND substr(job, 1, length($2)) = $2",
                 VALUES(TEXT(owner), TEXT(prefix)), add_number, usd);
    return database_end(reading);
}

static void add_event_cost(void *usd, const struct event *event)
{
    cJSON *data = json_parse_text(event->data);
    if (!json_get(data, "of_subagents"))
        *(double *)usd += json_number(json_get(data, "usage"), "usd", 0);
    cJSON_Delete(data);
}

/* A summary lacks the cost of subagents that have not answered yet, so then the logs are summed. */
static int add_job_cost(struct store *store, const cJSON *summary, double *usd, struct error *err)
{
    struct list family = {0};
    const char *key = json_string(summary, "key", "");
    enum job_status status = job_status_get(summary);
    int result = 0;
    if (status == JOB_RUNNING || status == JOB_PARKED)
        result = store_list_subagents(store, key, &family, err);
    if (family.count)
        list_add(&family, key);
    else
        *usd += json_number(summary, "usd_of_all_attempts", 0);
    for (size_t i = 0; result == 0 && i < family.count; i++)
        result = store_events(store, family.items[i], 0, add_event_cost, usd, err);
    list_release(&family);
    return result;
}

static int add_job_costs(struct store *store, const char *prefix, double *usd, struct error *err)
{
    cJSON *jobs = cJSON_CreateArray();
    int result = store_list(store, prefix, jobs, err);
    for (const cJSON *job = jobs->child; result == 0 && job; job = job->next)
        result = add_job_cost(store, job, usd, err);
    cJSON_Delete(jobs);
    return result;
}

int batches_spent(struct store *store, const struct batch_record *batch, double *usd,
                  struct error *err)
{
    char *prefix = batch_job_key(batch, "");
    int result = batch->owner ? add_user_spending(store, batch->owner, prefix, usd, err)
                              : add_job_costs(store, prefix, usd, err);
    free(prefix);
    return result;
}

/* $1 is the time. A job that wants a slot is queued, whatever its log last said. */
#define SELECT_JOBS                                                                                \
    "SELECT key, CASE WHEN due <= $1 AND holder IS NULL THEN " SQL_JOB_QUEUED                      \
    " WHEN due <= $1 THEN " SQL_JOB_RUNNING " ELSE status END, summary,"                           \
    " CASE WHEN " JOB_IS_UNSTARTED " THEN 1 ELSE 0 END,"                                           \
    " CASE WHEN status = $2 THEN (SELECT data FROM events WHERE job = jobs.key"                    \
    "  AND events.seq = jobs.seq) END FROM jobs WHERE seq > 0 AND "
/* A user's own job can have the same id as a line, and a batch must not replace that job. */
#define JOB_IS_UNSTARTED                                                                           \
    "batch <> '' AND epoch = 0 AND holder IS NULL"                                                 \
    " AND NOT EXISTS (SELECT 1 FROM mail WHERE job = jobs.key)"
#define IN_RANGE "key > $3 AND key < $4 AND " IS_NO_SUBAGENT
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
                            .ended_by_budget = json_bool(end, "budget", false)};
    reader->each(reader->context, &job);
    cJSON_Delete(end);
}

int batches_list_jobs(struct store *store, const struct batch_record *batch, bool only_active,
                      batch_job_function *each, void *context, struct error *err)
{
    char *first = batch_job_key(batch, ""), *past = batch_job_key(batch, "\xff");
    struct job_reader reader = {strlen(first), each, context};
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(
        reading, only_active ? SELECT_JOBS IN_RANGE " AND " IS_ACTIVE : SELECT_JOBS IN_RANGE,
        VALUES(REAL(clock_wall()), TEXT(job_status_name(JOB_LIMIT)), TEXT(first), TEXT(past)),
        read_job, &reader);
    free(first);
    free(past);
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

static bool remove_if_changed(struct batch_writer *w, const struct append *append)
{
    struct value key = TEXT(append->key);
    if (!database_run(w->connection,
                      "DELETE FROM jobs WHERE key = $1 AND " JOB_IS_UNSTARTED
                      " AND NOT EXISTS (SELECT 1 FROM events WHERE job = $1 AND data = $2)",
                      VALUES(key, TEXT(append->events->data)), NULL, NULL))
        return false;
    database_send(w->connection, "DELETE FROM events WHERE job = $1", VALUES(key));
    audit_write(w->store, w->connection, append->key, w->batch->owner, "remove", NULL);
    return true;
}

/* Returns false if the stored job stays. */
static bool create_job(struct batch_writer *w, const char *key, const struct batch_change *change)
{
    struct append append = {.key = xstrdup(key)};
    char *project = make_first_append(w, change->spec, &append);
    bool is_created = change->action == BATCH_CREATE || remove_if_changed(w, &append);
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
    const char *type = inbox_type_name(retries ? INBOX_RETRY : INBOX_RESUME);
    const char *text = retries ? change->spec : "";
    /* The message keeps the job queued if a server gives it back, or dies, before it has run. */
    database_send(w->connection, "INSERT INTO mail (job, type, text) VALUES ($1, $2, $3)",
                  VALUES(TEXT(key), TEXT(type), TEXT(text)));
    if (!retries)
        audit_write(w->store, w->connection, key, w->batch->owner, type, NULL);
    database_send(w->connection, "UPDATE jobs SET due = $2 WHERE key = $1",
                  VALUES(TEXT(key), REAL(next_time(w))));
}

static void write_change(struct batch_writer *w, const struct batch_change *change)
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
    case BATCH_RESUME:
    case BATCH_RETRY:
        requeue_job(w, key, change);
        break;
    }
    if (!is_created && change->action == BATCH_REPLACE)
        w->started_id = change->id;
    /* The job may have been submitted on its own. */
    if (!is_created)
        database_send(w->connection, "UPDATE jobs SET batch = $2 WHERE key = $1 AND batch <> $2",
                      VALUES(TEXT(key), TEXT(w->batch->key)));
    free(key);
}

int batches_write(struct store *store, const struct config *config,
                  const struct batch_record *batch, const struct batch_change *changes,
                  size_t count, const char *shared, struct error *err)
{
    struct batch_writer w = {.store = store,
                             .config = config,
                             .batch = batch,
                             .shared = shared,
                             .connection = database_begin(store->database, ACCESS_SYNCED, err)};
    database_send(
        w.connection,
        "INSERT INTO batches VALUES ($1, $2, $3, $4)"
        " ON CONFLICT (key) DO UPDATE SET slots = $3, usd = $4",
        VALUES(TEXT(batch->key), TEXT(batch->owner), INTEGER(batch->slots), REAL(batch->usd)));
    for (size_t i = 0; i < count; i++)
        write_change(&w, &changes[i]);
    if (database_end(w.connection) < 0)
        return -1;
    if (w.started_id)
        return error_set(err, ERR_CONFLICT, "Give the line a new id, or choose a new --out.",
                         "the id \"%s\" has just started as a different job", w.started_id);
    return 0;
}
