#include "store/events.h"

#include "base/clock.h"
#include "base/log.h"
#include "store/audit.h"
#include "store/job_size.h"
#include "store/memory/memory.h"
#include "store/spending.h"
#include "store/watches.h"
#include "store/webhooks.h"

static void read_position(void *context, const struct value *row)
{
    *(struct position *)context = (struct position){(uint32_t)row[0].integer, row[1].integer};
}

static int no_such_job(const char *name, struct error *err)
{
    return error_set(err, ERR_USAGE, "`reins ls` lists the jobs; check --state too.",
                     "there is no job \"%.200s\"", name);
}

int store_claim(struct store *store, const char *key, bool create, struct position *position,
                struct error *err)
{
    struct connection *writing =
        database_begin(store->database, ACCESS_WRITE | ACCESS_CONCURRENT, err);
    char *root = job_key_root(key);
    if (create)
        database_run(
            writing,
            "INSERT INTO jobs (key, id, created, claimed, epoch, seq, owner, shared, steerable)"
            " VALUES ($1, $2, $3, 0, 0, 0,"
            " (SELECT owner FROM jobs WHERE key = $4), (SELECT shared FROM jobs WHERE key = $4),"
            " coalesce((SELECT steerable FROM jobs WHERE key = $4), 0))"
            " ON CONFLICT DO NOTHING",
            VALUES(TEXT(key), TEXT(job_id_of(key)), REAL(clock_wall()), TEXT(root)), NULL, NULL);
    free(root);
    int64_t found = database_run(
        writing,
        "UPDATE jobs SET epoch = epoch + 1, claimed = $1 WHERE key = $2 RETURNING epoch, seq",
        VALUES(REAL(clock_wall()), TEXT(key)), read_position, position);
    if (database_end(writing) < 0)
        return -1;
    return found ? 0 : no_such_job(key, err);
}

static void update_scope(struct connection *writing, const char *key, const struct event *event)
{
    cJSON *base = event->type == EVENT_BASE ? json_parse_text(event->data) : NULL;
    if (json_get(base, "scope"))
        database_send(writing, "UPDATE jobs SET scope = $2 WHERE key = $1",
                      VALUES(TEXT(key), TEXT(json_string(base, "scope", ""))));
    cJSON_Delete(base);
}

/* The events before `first_own` were copied by a fork. They are already in the audit log under the
 * original job, and must not trigger webhooks again. */
static void write_events(struct store *store, struct connection *writing,
                         const struct append *append, size_t first_own)
{
    bool is_new = false;
    for (size_t i = 0; i < append->count; i++) {
        const struct event *event = &append->events[i];
        struct value key = TEXT(append->key), seq = INTEGER(append->after.seq + (int64_t)i + 1);
        is_new = database_expect(
            writing, "INSERT INTO events VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING",
            VALUES(key, seq, REAL(event->time), TEXT(event_type_name(event->type)),
                   TEXT(event->data)));
        if (is_new && i >= first_own) {
            audit_event(store, writing, append->key, event);
            outbox_add_event(writing, append, event);
            watches_note_event(writing, append->key, event->type);
        }
        update_scope(writing, append->key, event);
        job_size_write_holdings(writing, append->key, event);
    }
    for (size_t i = 0; is_new && i < append->charge_count; i++)
        charge_write(store, writing, append->key, append->charges[i]);
}

static size_t count_copies(const struct append *append)
{
    size_t copies = 0;
    for (size_t i = 0; i < append->count; i++)
        if (append->events[i].type == EVENT_FORK)
            copies = i;
    return copies;
}

static struct value bytes_of(const struct append *append)
{
    return INTEGER(job_size_of_events(append->key, append->events, append->count));
}

bool store_insert_job(struct store *store, struct connection *writing, const struct append *append,
                      const struct new_job *job)
{
    struct value time = REAL(job->time);
    bool is_queued = job->owner && !job_status_is_final(append->status);
    /* A process that is killed as it starts a job leaves a row with no events, which is reused. */
    bool is_created = database_run(
        writing,
        "INSERT INTO jobs (key, id, created, claimed, epoch, seq, summary, owner, shared, project,"
        " due, status, batch, bytes) VALUES ($1, $2, $3, $3, 0, $4, $5, $6, $7, $8, $9, $10, $11,"
        " $12)"
        " ON CONFLICT (key) DO UPDATE SET epoch = jobs.epoch + 1, seq = $4, summary = $5,"
        " status = $10, batch = $11, bytes = $12 WHERE jobs.seq = 0",
        VALUES(TEXT(append->key), TEXT(job_id_of(append->key)), time, INTEGER(append->count),
               TEXT(append->summary), TEXT(job->owner), TEXT(job->shared), TEXT(job->project),
               is_queued ? time : NO_REAL, TEXT(job_status_name(append->status)), TEXT(job->batch),
               bytes_of(append)),
        NULL, NULL);
    if (is_created)
        write_events(store, writing, append, count_copies(append));
    if (is_created && job->shared)
        audit_write(store, writing, append->key, job->owner, "share",
                    audit_data("group", job->shared, NULL));
    return is_created;
}

int store_create(struct store *store, const struct append *append, const char *owner,
                 const char *shared, const char *project, struct error *err)
{
    struct new_job job = {
        .owner = owner, .shared = shared, .project = project, .batch = "", .time = clock_wall()};
    struct append first = *append;
    if (!job_status_is_final(first.status))
        first.status = JOB_RUNNING;
    struct connection *writing = database_begin(store->database, ACCESS_SYNCED, err);
    bool is_created = store_insert_job(store, writing, &first, &job);
    if (database_end(writing) < 0)
        return -1;
    return is_created;
}

/* A fast path for a job that is running and stays so. SQLite rewrites the index of every column
 * that an UPDATE sets, even to the same value, so this sets only the columns that change. */
static bool advance_running_job(struct store *store, struct connection *writing,
                                const struct append *append)
{
    int64_t seq = append->after.seq;
    return !store_is_shared(store) && append->status == JOB_RUNNING && !append->approvers &&
           database_run(writing,
                        "UPDATE jobs SET seq = $1, summary = $2, bytes = bytes + $6 WHERE key = $3"
                        " AND epoch = $4 AND seq = $5 AND status = " SQL_JOB_RUNNING
                        " AND due IS NULL AND approvers IS NULL",
                        VALUES(INTEGER(seq + (int64_t)append->count), TEXT(append->summary),
                               TEXT(append->key), INTEGER(append->after.epoch), INTEGER(seq),
                               bytes_of(append)),
                        NULL, NULL);
}

static void write_append(struct store *store, struct connection *writing, struct append *append)
{
    int64_t seq = append->after.seq, last = seq + (int64_t)append->count;
    append->refused =
        !advance_running_job(store, writing, append) &&
        !database_expect(
            writing,
            "UPDATE jobs SET seq = $1, status = $2, summary = $3, approvers = $7,"
            " bytes = bytes + CASE WHEN seq = $6 THEN $9 ELSE 0 END,"
            " needs = $8, due = CASE WHEN $2 <> " SQL_JOB_RUNNING " AND status = $2 THEN due END"
            " WHERE key = $4 AND epoch = $5 AND (seq = $6 OR seq = $1)",
            VALUES(INTEGER(last), TEXT(job_status_name(append->status)), TEXT(append->summary),
                   TEXT(append->key), INTEGER(append->after.epoch), INTEGER(seq),
                   TEXT(append->approvers), TEXT(append->needs), bytes_of(append)));
    if (append->refused)
        return;
    write_events(store, writing, append, 0);
    spans_write(writing, append);
    if (append->inbox_done)
        database_send(writing, "DELETE FROM mail WHERE job = $1 AND id <= $2",
                      VALUES(TEXT(append->key), INTEGER(append->inbox_done)));
}

static void write_blobs(struct connection *writing, struct append **appends, size_t count)
{
    struct blob *all = NULL;
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
        for (size_t at = 0; at < appends[i]->blobs.count; at++)
            *PUSH(all, found) = appends[i]->blobs.items[at];
    store_blobs_add(writing, all, found);
    free(all);
}

/* An append is rarely refused or repeated, so the first attempt assumes that none is and takes one
 * round trip. If that was wrong, a second attempt checks each statement. */
int store_append(struct store *store, struct append **appends, size_t count, struct error *err)
{
    int result = 1;
    for (enum access optimistic = ACCESS_OPTIMISTIC; result > 0; optimistic = 0) {
        struct connection *writing =
            database_begin(store->database, ACCESS_SYNCED | ACCESS_CONCURRENT | optimistic, err);
        write_blobs(writing, appends, count);
        for (size_t i = 0; i < count; i++)
            write_append(store, writing, appends[i]);
        result = database_end(writing);
    }
    /* Another thread may have sealed between audit_write and this commit, and missed these
     * entries. */
    if (store_is_shared(store))
        store->audit.is_due = true;
    return result;
}

void append_release(struct append *append)
{
    for (size_t i = 0; i < append->count; i++)
        free(append->events[i].data);
    for (size_t i = 0; i < append->charge_count; i++)
        charge_free(append->charges[i]);
    free(append->charges);
    blob_batch_release(&append->blobs);
    span_list_release(&append->traced.spans);
    free(append->events);
    free(append->key);
    free(append->summary);
    free(append->approvers);
    *append = (struct append){0};
}

void event_print(struct buf *out, const struct event *event)
{
    buf_printf(out, "{\"seq\":%lld,\"time\":%.3f,\"type\":", (long long)event->seq, event->time);
    json_quote(out, event_type_name(event->type));
    buf_printf(out, ",\"data\":%s}", event->data);
}

struct event_reader {
    event_function *each;
    void *context;
    size_t bytes;
    int64_t seq;
    char *unknown_type; /* of the event at which reading stopped, or NULL */
};

static void read_event(void *context, const struct value *row)
{
    struct event_reader *reader = context;
    if (!reader->bytes)
        return;
    struct event event = {.seq = row[0].integer,
                          .time = row[1].real,
                          .type = event_type_parse(row[2].bytes),
                          .data = (char *)row[3].bytes};
    reader->seq = event.seq;
    if (!event_type_is_logged(event.type)) {
        reader->unknown_type = xstrdup(row[2].bytes);
        reader->bytes = 0;
        return;
    }
    reader->bytes -= MIN(reader->bytes, row[3].size + 1);
    reader->each(reader->context, &event);
}

/* Skipping an unknown event would give a state that the job never had, so it is an error. */
static int finish_reading(struct connection *reading, struct event_reader *reader, const char *key,
                          struct error *err)
{
    int result = database_end(reading);
    if (result == 0 && reader->unknown_type)
        result = error_set(err, ERR_FAILED,
                           "A newer version of reins may have written it. Upgrade reins.",
                           "event %lld of the job \"%s\" has the unknown type \"%.40s\"",
                           (long long)reader->seq, job_id_of(key), reader->unknown_type);
    free(reader->unknown_type);
    return result;
}

int store_events(struct store *store, const char *key, int64_t after, event_function *each,
                 void *context, struct error *err)
{
    struct event_reader reader = {.each = each, .context = context, .bytes = SIZE_MAX};
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(
        reading,
        "SELECT seq, time, type, data FROM events WHERE job = $1 AND seq > $2 ORDER BY seq",
        VALUES(TEXT(key), INTEGER(after)), read_event, &reader);
    return finish_reading(reading, &reader, key, err);
}

int store_events_of_type(struct store *store, const char *key, enum event_type type,
                         event_function *each, void *context, struct error *err)
{
    struct event_reader reader = {.each = each, .context = context, .bytes = SIZE_MAX};
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(
        reading,
        "SELECT seq, time, type, data FROM events WHERE job = $1 AND type = $2 ORDER BY seq",
        VALUES(TEXT(key), TEXT(event_type_name(type))), read_event, &reader);
    return finish_reading(reading, &reader, key, err);
}

int store_some_events(struct store *store, const char *key, int64_t after, size_t bytes,
                      event_function *each, void *context, struct error *err)
{
    enum { ROWS = 32 };
    struct event_reader reader = {.each = each, .context = context, .bytes = bytes, .seq = after};
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    while (reader.bytes &&
           database_run(reading,
                        "SELECT seq, time, type, data FROM events WHERE job = $1 AND seq > $2"
                        " ORDER BY seq LIMIT $3",
                        VALUES(TEXT(key), INTEGER(reader.seq), INTEGER(ROWS)), read_event,
                        &reader) == ROWS)
        ;
    return finish_reading(reading, &reader, key, err);
}

static void read_seq(void *seq, const struct value *row)
{
    *(int64_t *)seq = row[0].integer;
}

int store_find_last_event(struct store *store, const char *key, enum event_type type, int64_t *seq,
                          struct error *err)
{
    int64_t last = *seq;
    *seq = 0;
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(reading,
                 "SELECT seq FROM events WHERE job = $1 AND seq <= $2 AND type = $3"
                 " ORDER BY seq DESC LIMIT 1",
                 VALUES(TEXT(key), INTEGER(last), TEXT(event_type_name(type))), read_seq, seq);
    return database_end(reading);
}

static void read_summary(void *jobs, const struct value *row)
{
    cJSON *summary = json_parse_text(row[2].bytes);
    if (!summary) {
        log_for_job(LOG_WARN, row[0].bytes, "the job's stored summary is not valid JSON");
        return;
    }
    json_set_string(summary, "key", row[0].bytes);
    json_set_number(summary, "created", row[1].real);
    cJSON_AddItemToArray(jobs, summary);
}

int store_list(struct store *store, const char *prefix, cJSON *jobs, struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    char *upper_bound = xformat("%s\xff", prefix);
    database_run(reading,
                 "SELECT key, created, summary FROM jobs WHERE key >= $1 AND key < $2 AND seq > 0 "
                 "AND " IS_NO_SUBAGENT " ORDER BY created DESC",
                 VALUES(TEXT(prefix), TEXT(upper_bound)), read_summary, jobs);
    free(upper_bound);
    return database_end(reading);
}

int store_summary(struct store *store, const char *key, cJSON **summary, struct error *err)
{
    cJSON *found = cJSON_CreateArray();
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(reading, "SELECT key, created, summary FROM jobs WHERE key = $1 AND seq > 0",
                 VALUES(TEXT(key)), read_summary, found);
    *summary = cJSON_DetachItemFromArray(found, 0);
    cJSON_Delete(found);
    return database_end(reading);
}

static void read_key(void *keys, const struct value *row)
{
    list_add(keys, row[0].bytes);
}

int store_list_subagents(struct store *store, const char *key, struct list *keys, struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(reading, "SELECT key FROM jobs WHERE key > $1 || '~' AND key < $1 || '~~'",
                 VALUES(TEXT(key)), read_key, keys);
    return database_end(reading);
}

static int find_keys(struct store *store, const char *name, struct list *keys, bool *is_exact,
                     struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    char *upper_bound = xformat("%s\xff", name);
    *is_exact =
        database_run(reading, "SELECT key FROM jobs WHERE (key = $1 OR id = $1) AND seq > 0",
                     VALUES(TEXT(name)), read_key, keys);
    if (!*is_exact && *name)
        database_run(reading,
                     "SELECT key FROM jobs WHERE ((key > $1 AND key < $2) OR (id > $1 AND id < $2))"
                     " AND seq > 0 AND " IS_NO_SUBAGENT " ORDER BY created DESC",
                     VALUES(TEXT(name), TEXT(upper_bound)), read_key, keys);
    free(upper_bound);
    return database_end(reading);
}

char *store_find(struct store *store, const char *name, struct error *err)
{
    struct list keys = {0};
    char *key = NULL;
    bool is_exact;
    if (find_keys(store, name, &keys, &is_exact, err) < 0)
        key = NULL;
    else if (!keys.count)
        no_such_job(name, err);
    else if (keys.count == 1 || list_has(&keys, name))
        key = xstrdup(keys.count == 1 ? keys.items[0] : name);
    else
        job_name_is_ambiguous(name, is_exact, &keys, err);
    list_release(&keys);
    return key;
}

void job_name_is_ambiguous(const char *name, bool is_exact, const struct list *names,
                           struct error *err)
{
    struct buf all = {0};
    list_join(&all, names, 8);
    error_fill(err, ERR_AMBIGUOUS, "Name one of them in full.", "several %s \"%.200s\": %s",
               is_exact ? "batches have a job" : "jobs begin with", name, all.data);
    buf_release(&all);
}

int store_remove(struct store *store, const char *user, const char *key, struct error *err)
{
    struct connection *writing = database_begin(store->database, ACCESS_SYNCED, err);
    database_run(writing, "DELETE FROM events WHERE job = $1", VALUES(TEXT(key)), NULL, NULL);
    database_send(writing, "DELETE FROM job_charges WHERE job = $1", VALUES(TEXT(key)));
    database_send(writing, "DELETE FROM job_holdings WHERE job = $1", VALUES(TEXT(key)));
    database_send(writing, "DELETE FROM results WHERE job = $1", VALUES(TEXT(key)));
    database_run(writing, "DELETE FROM mail WHERE job = $1", VALUES(TEXT(key)), NULL, NULL);
    database_send(writing, "DELETE FROM objects WHERE job = $1", VALUES(TEXT(key)));
    store_memory_forget_calls(writing, key);
    spans_remove_job(writing, key);
    /* A batch goes with its last job, unless a later run must know its limit or its cost. */
    database_run(writing,
                 "DELETE FROM batches WHERE key = (SELECT batch FROM jobs WHERE key = $1)"
                 " AND usd = 0"
                 " AND NOT EXISTS (SELECT 1 FROM batch_spending WHERE batch = batches.key)"
                 " AND NOT EXISTS (SELECT 1 FROM jobs other WHERE other.batch = batches.key"
                 "  AND other.batch <> '' AND other.key <> $1)",
                 VALUES(TEXT(key)), NULL, NULL);
    if (database_run(writing, "DELETE FROM jobs WHERE key = $1", VALUES(TEXT(key)), NULL, NULL))
        audit_write(store, writing, key, user, "remove", NULL);
    return database_end(writing);
}
