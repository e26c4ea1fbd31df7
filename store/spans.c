#include "store/spans.h"

#include <stdio.h>

#include "base/clock.h"
#include "store/store.h"

/* A longer transaction would make jobs wait. */
#define DELETES_AT_ONCE 512
#define MAX_TRIMMED_AT_ONCE 20000

void span_list_release(struct span_list *spans)
{
    for (size_t i = 0; i < spans->count; i++) {
        free(spans->items[i].data);
        free(spans->items[i].content);
        free(spans->items[i].job);
        free(spans->items[i].resource);
    }
    free(spans->items);
    *spans = (struct span_list){0};
}

/* No subagent runs once its parent has stopped, so this covers theirs too. */
static void end_open_spans(struct connection *writing, const char *key, double time)
{
    database_send(writing,
                  "UPDATE spans SET ended = $2 WHERE ended IS NULL"
                  " AND (job = $1 OR (job > $1 || '~' AND job < $1 || '~~'))",
                  VALUES(TEXT(key), REAL(time)));
}

void spans_write(struct connection *writing, const struct append *append)
{
    const struct span_append *traced = &append->traced;
    if (*traced->trace)
        database_send(writing, "UPDATE jobs SET trace = $2 WHERE key = $1",
                      VALUES(TEXT(append->key), TEXT(traced->trace)));
    for (size_t i = 0; i < traced->spans.count; i++) {
        const struct stored_span *span = &traced->spans.items[i];
        database_send(writing,
                      "INSERT INTO spans VALUES ($1, $2, $3, $4, $5, $6, $7, $8)"
                      " ON CONFLICT (job, id) DO UPDATE SET sender = $3, ended = $5,"
                      " resource = $6, data = $7, content = $8",
                      VALUES(TEXT(append->key), TEXT(span->id), TEXT(traced->sender),
                             REAL(span->started), span->ended ? REAL(span->ended) : NO_REAL,
                             TEXT(traced->resource), TEXT(span->data), TEXT(span->content)));
    }
    for (size_t i = 0; i < append->count; i++)
        if (append->events[i].type == EVENT_END)
            end_open_spans(writing, append->key, append->events[i].time);
}

void spans_remove_job(struct connection *writing, const char *key)
{
    end_open_spans(writing, key, clock_wall());
    database_send(writing, "UPDATE spans SET content = NULL WHERE job = $1", VALUES(TEXT(key)));
}

static struct stored_span *add_span(struct span_list *spans, const char *id)
{
    struct stored_span *span = PUSH(spans->items, spans->count);
    snprintf(span->id, sizeof span->id, "%s", id);
    return span;
}

static void read_open_span(void *spans, const struct value *row)
{
    struct stored_span *span = add_span(spans, row[0].bytes);
    span->started = row[1].real;
    span->data = xstrdup(row[2].bytes);
    span->content = xstrdup(row[3].bytes);
}

static void read_job(void *context, const struct value *row)
{
    struct trace_origin *origin = context;
    origin->seed =
        xformat("%s %.6f %s", (const char *)row[0].bytes, row[1].real, (const char *)row[2].bytes);
    snprintf(origin->trace, sizeof origin->trace, "%s", (const char *)row[3].bytes);
}

static void read_time(void *time, const struct value *row)
{
    *(double *)time = row[0].real;
}

int spans_read_origin(struct store *store, const char *key, struct trace_origin *origin,
                      struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(reading,
                 "SELECT (SELECT id FROM identity), created, key, coalesce(trace, '') FROM jobs"
                 " WHERE key = $1",
                 VALUES(TEXT(key)), read_job, origin);
    database_run(reading,
                 "SELECT id, started, data, content FROM spans WHERE job = $1 AND ended IS NULL",
                 VALUES(TEXT(key)), read_open_span, &origin->open);
    if (origin->open.count) {
        database_run(reading, "SELECT time FROM events WHERE job = $1 ORDER BY seq DESC LIMIT 1",
                     VALUES(TEXT(key)), read_time, &origin->last_event);
        database_run(reading,
                     "SELECT time FROM events WHERE job = $1 AND type <> $2"
                     " ORDER BY seq DESC LIMIT 1",
                     VALUES(TEXT(key), TEXT(event_type_name(EVENT_STEER))), read_time,
                     &origin->last_call);
    }
    return database_end(reading);
}

void trace_origin_release(struct trace_origin *origin)
{
    free(origin->seed);
    span_list_release(&origin->open);
    *origin = (struct trace_origin){0};
}

struct span_reader {
    const struct span_query *query;
    struct span_list *spans;
    size_t bytes;
};

static void read_ended_span(void *context, const struct value *row)
{
    struct span_reader *reader = context;
    if (reader->bytes >= reader->query->max_bytes)
        return;
    struct stored_span *span = add_span(reader->spans, row[0].bytes);
    span->job = xstrdup(row[1].bytes);
    span->started = row[2].real;
    span->ended = row[3].real;
    span->resource = xstrdup(row[4].bytes);
    span->data = xstrdup(row[5].bytes);
    span->content = row[6].size ? xstrdup(row[6].bytes) : NULL;
    reader->bytes += row[5].size + row[6].size;
}

/* Returns 1 if the list is full. */
static int read_own(struct store *store, const struct span_query *query, struct span_list *spans,
                    struct error *err)
{
    struct span_reader reader = {.query = query, .spans = spans};
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(
        reading,
        "SELECT id, job, started, ended, resource, data,"
        " CASE WHEN $3 = 1 THEN coalesce(content, '') ELSE '' END FROM spans"
        " WHERE sender = $1 AND ended IS NOT NULL ORDER BY ended LIMIT $2",
        VALUES(TEXT(query->sender), INTEGER(query->max_count), INTEGER(query->with_content)),
        read_ended_span, &reader);
    if (database_end(reading) < 0)
        return -1;
    return spans->count == query->max_count || reader.bytes >= query->max_bytes;
}

static void read_text(void *text, const struct value *row)
{
    string_set(text, row[0].bytes);
}

/* Replaces *sender with the next one that has spans to send, or with NULL. */
static int next_sender(struct store *store, char **sender, struct error *err)
{
    char *after = *sender;
    *sender = NULL;
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(reading,
                 "SELECT sender FROM spans WHERE sender > $1 AND ended IS NOT NULL"
                 " ORDER BY sender LIMIT 1",
                 VALUES(TEXT(or_empty(after))), read_text, sender);
    free(after);
    return database_end(reading);
}

static int take_over(struct store *store, const struct span_query *query, const char *dead,
                     struct error *err)
{
    struct connection *writing = database_begin(store->database, ACCESS_WRITE, err);
    database_run(writing,
                 "UPDATE spans SET sender = $1 WHERE (job, id) IN (SELECT job, id FROM spans"
                 " WHERE sender = $2 AND ended IS NOT NULL ORDER BY ended LIMIT $3)",
                 VALUES(TEXT(query->sender), TEXT(dead), INTEGER(query->max_count)), NULL, NULL);
    return database_end(writing);
}

/* Returns 1 if it has found a dead sender. */
static int take_over_any(struct store *store, const struct span_query *query, struct error *err)
{
    char *sender = NULL;
    int result;
    do
        result = next_sender(store, &sender, err);
    while (result == 0 && sender &&
           (streq(sender, query->sender) || store_is_locked(store, sender)));
    if (result == 0 && sender)
        result = take_over(store, query, sender, err) < 0 ? -1 : 1;
    free(sender);
    return result;
}

int spans_take(struct store *store, const struct span_query *query, struct span_list *spans,
               struct error *err)
{
    int result = read_own(store, query, spans, err);
    if (result != 0)
        return result;
    result = take_over_any(store, query, err);
    if (result <= 0)
        return result;
    span_list_release(spans);
    return read_own(store, query, spans, err) < 0 ? -1 : 1;
}

int spans_delete(struct store *store, const struct span_list *spans, struct error *err)
{
    struct connection *writing =
        database_begin(store->database, ACCESS_WRITE | ACCESS_CONCURRENT, err);
    for (size_t i = 0; i < spans->count; i++)
        database_send(writing, "DELETE FROM spans WHERE job = $1 AND id = $2",
                      VALUES(TEXT(spans->items[i].job), TEXT(spans->items[i].id)));
    return database_end(writing);
}

static void read_count(void *count, const struct value *row)
{
    *(size_t *)count = (size_t)row[0].integer;
}

static void read_key(void *spans, const struct value *row)
{
    add_span(spans, row[0].bytes)->job = xstrdup(row[1].bytes);
}

static int list_excess(struct store *store, size_t max, struct span_list *spans, struct error *err)
{
    size_t count = 0;
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(reading, "SELECT count(*) FROM spans WHERE ended IS NOT NULL", NULL, read_count,
                 &count);
    if (count > max)
        database_run(reading,
                     "SELECT id, job FROM spans WHERE ended IS NOT NULL ORDER BY ended LIMIT $1",
                     VALUES(INTEGER(MIN(count - max, MAX_TRIMMED_AT_ONCE))), read_key, spans);
    return database_end(reading);
}

int spans_trim(struct store *store, size_t max, size_t *dropped, struct error *err)
{
    struct span_list excess = {0};
    int result = list_excess(store, max, &excess, err);
    for (size_t at = 0; result == 0 && at < excess.count; at += DELETES_AT_ONCE) {
        struct span_list some = {excess.items + at, MIN(excess.count - at, DELETES_AT_ONCE)};
        result = spans_delete(store, &some, err);
        if (result == 0)
            *dropped += some.count;
    }
    span_list_release(&excess);
    return result;
}
