/* The normal course: a worker reads and encodes a batch, the loop sends it, and a worker deletes it
 * from the store. That repeats at once while there may be more, and otherwise after the delay.
 *
 * How it can fail:
 * - The collector is unreachable or busy: the spans stay, and are read again after a backoff.
 * - It refuses them: they are dropped, as OTLP requires.
 * - The store fails: the step is repeated after a backoff, so a batch is not sent twice for that.
 * - Too many spans wait: the oldest are dropped. */
#include "actors/traces/exporter.h"

#include "actors/runtime/http.h"
#include "actors/traces/collector.h"
#include "actors/traces/otlp.h"
#include "base/log.h"
#include "base/metrics.h"

/* A proxy in front of a collector often refuses more than 1 MiB. */
#define MAX_BATCH_BYTES (512 * KIB)
#define MAX_BACKOFF_S 30.0
#define MAX_RETRY_AFTER_S 300.0

METRIC(sent_spans, .name = "reins_spans_sent_total", .help = "Spans that the collector accepted.");
METRIC(dropped_spans, .name = "reins_spans_dropped_total",
       .help = "Spans that the collector refused, or that did not fit while it was down.",
       .labels = {{.name = "cause", .values = METRIC_VALUES("refused", "overflow")}});
METRIC(failed_exports, .name = "reins_span_export_failures_total",
       .help = "Requests to the collector that failed.");

struct batch {
    struct store *store;
    const struct otel_settings *settings;
    const char *sender;
    struct span_list spans;
    struct collector_request request;
    size_t trimmed;
    bool has_more; /* other spans may be waiting */
    bool is_sent;  /* it only remains to delete it */
};

struct exporter {
    struct actor actor;
    struct store *store;
    const struct otel_settings *settings;
    const char *sender;
    struct http *http;
    enum { WAITING, READING, SENDING, DELETING } state;
    struct batch *batch; /* NULL while a worker has it */
    unsigned failures;   /* in a row */
    size_t dropped;
    struct error last_drop;
    struct message *flush;
    bool has_read_for_flush, is_flush_overdue;
};

static void release_batch(void *body)
{
    struct batch *batch = body;
    span_list_release(&batch->spans);
    collector_release(&batch->request);
}

const struct topic exporter_flush = {"flush spans", NULL};
static const struct topic read_topic = {"read spans", release_batch};
static const struct topic sent_topic = {"spans sent", NULL};
static const struct topic delete_topic = {"delete spans", release_batch};
static const struct topic flush_timer = {"flush timeout", NULL};

static int read_batch(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    struct batch *batch = body;
    const struct otel_settings *settings = batch->settings;
    struct span_query query = {.sender = batch->sender,
                               .max_count = settings->max_batch,
                               .max_bytes = MAX_BATCH_BYTES,
                               .with_content = settings->captures_content};
    if (spans_trim(batch->store, settings->max_waiting, &batch->trimmed, err) < 0)
        return -1;
    int taken = spans_take(batch->store, &query, &batch->spans, err);
    if (taken < 0)
        return -1;
    batch->has_more = taken > 0;
    if (batch->spans.count) {
        otlp_encode_request(&batch->request.body, &batch->spans);
        collector_compress(&batch->request, settings);
    }
    return 0;
}

static int delete_batch(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    struct batch *batch = body;
    return spans_delete(batch->store, &batch->spans, err);
}

static void stop_transfer(struct exporter *e)
{
    if (!e->batch || !e->batch->request.handle)
        return;
    http_drop(e->http, e->batch->request.handle);
    e->batch->request.handle = NULL;
}

static void free_batch(struct exporter *e)
{
    stop_transfer(e);
    if (e->batch)
        release_batch(e->batch);
    free(e->batch);
    e->batch = NULL;
}

/* `problem` is why spans are still in the store, or NULL. The actor then does nothing more. */
static void finish_flush(struct exporter *e, const struct error *problem)
{
    struct error err = problem ? *problem : e->last_drop;
    if (problem)
        error_context(&err, "spans wait in the store for a later run");
    else if (e->dropped)
        error_context(&err, "spans were dropped (%zu)", e->dropped);
    actor_reply(e->flush, problem || e->dropped ? &err : NULL);
    e->flush = NULL;
    actor_stop(e->actor.id);
}

static void finish_overdue_flush(struct exporter *e)
{
    struct error err;
    error_fill(&err, ERR_UNAVAILABLE, NULL, "the collector at %s did not take them within %d s",
               e->settings->collector, FLUSH_S);
    finish_flush(e, &err);
}

static void start_delete(struct exporter *e)
{
    e->state = DELETING;
    e->batch->is_sent = true;
    actor_work(&e->actor, LANE_STORE, &delete_topic, e->batch, delete_batch);
    e->batch = NULL;
}

static void start_read(struct exporter *e)
{
    struct batch *batch = NEW(struct batch);
    *batch = (struct batch){.store = e->store, .settings = e->settings, .sender = e->sender};
    free_batch(e);
    e->state = READING;
    e->has_read_for_flush = e->flush != NULL;
    actor_work(&e->actor, LANE_SLOW, &read_topic, batch, read_batch);
}

static void on_due(void *self, struct message *tick)
{
    (void)tick;
    struct exporter *e = self;
    if (e->state != WAITING)
        return;
    if (e->batch && e->batch->is_sent)
        start_delete(e);
    else
        start_read(e);
}

static void wait_for(struct exporter *e, double seconds)
{
    e->state = WAITING;
    actor_timer(&e->actor, &read_topic, seconds);
}

static void back_off(struct exporter *e, const struct error *err, double asked_s)
{
    if (!e->failures)
        log_failure(LOG_WARN, err, "spans wait in the store");
    double seconds = MIN(e->settings->delay_s * (1U << MIN(e->failures, 12)), MAX_BACKOFF_S);
    double jitter = 0.5 + (double)arc4random_uniform(500) / 1000;
    e->failures++;
    if (e->flush)
        finish_flush(e, err);
    else
        wait_for(e, MAX(seconds * jitter, MIN(asked_s, MAX_RETRY_AFTER_S)));
}

static void note_dropped(struct exporter *e, size_t count, const char *cause,
                         const struct error *why)
{
    metric_add(&dropped_spans, (double)count, cause);
    log_failure(LOG_WARN, why, "dropped %zu spans", count);
    e->dropped += count;
    e->last_drop = *why;
}

static void note_trimmed(struct exporter *e, size_t count)
{
    struct error why;
    error_fill(&why, ERR_FAILED, "Repair the collector, or raise OTEL_BSP_MAX_QUEUE_SIZE.",
               "more than %zu were waiting", e->settings->max_waiting);
    note_dropped(e, count, "overflow", &why);
}

static void take_back(struct exporter *e, struct message *reply)
{
    e->batch = reply->body;
    reply->body = NULL;
}

static void on_read(void *self, struct message *reply)
{
    struct exporter *e = self;
    take_back(e, reply);
    if (e->batch->trimmed)
        note_trimmed(e, e->batch->trimmed);
    if (reply->err) {
        back_off(e, reply->err, 0);
    } else if (e->batch->spans.count && e->is_flush_overdue) {
        finish_overdue_flush(e);
    } else if (e->batch->spans.count) {
        e->state = SENDING;
        collector_prepare(&e->batch->request, e->settings, e);
        http_add(e->http, e->batch->request.handle);
    } else if (e->has_read_for_flush) {
        finish_flush(e, NULL);
    } else {
        wait_for(e, e->flush ? 0 : e->settings->delay_s);
    }
}

static void note_accepted(struct exporter *e)
{
    struct buf reason = {0};
    struct error why;
    size_t count = e->batch->spans.count;
    uint64_t claimed = otlp_read_response(&e->batch->request.response, &reason);
    size_t rejected = (size_t)MIN(claimed, count);
    metric_add(&sent_spans, (double)(count - rejected), NULL);
    if (rejected) {
        error_fill(&why, ERR_FAILED, NULL, "the collector at %s says: %s", e->settings->collector,
                   buf_text(&reason));
        note_dropped(e, rejected, "refused", &why);
    }
    if (e->failures)
        log_info("the collector at %s takes spans again", e->settings->collector);
    buf_release(&reason);
}

/* This is called by libcurl's loop, where an actor must not stop itself. */
static void on_transfer_done(void *exporter, CURLcode code)
{
    struct exporter *e = exporter;
    CURLcode *body = NEW(CURLcode);
    *body = code;
    actor_tell(&e->actor, e->actor.id, &sent_topic, body);
}

static void on_sent(void *self, struct message *note)
{
    struct exporter *e = self;
    struct error err;
    int result = collector_outcome(&e->batch->request, e->settings, *(CURLcode *)note->body, &err);
    double asked_s = collector_retry_after(&e->batch->request);
    stop_transfer(e);
    if (result < 0)
        metric_count(&failed_exports, NULL);
    if (result < 0 && err.kind == ERR_UNAVAILABLE) {
        back_off(e, &err, asked_s);
        return;
    }
    if (result < 0)
        note_dropped(e, e->batch->spans.count, "refused", &err);
    else
        note_accepted(e);
    e->failures = 0;
    start_delete(e);
}

static void on_deleted(void *self, struct message *reply)
{
    struct exporter *e = self;
    take_back(e, reply);
    if (reply->err) {
        back_off(e, reply->err, 0);
        return;
    }
    bool has_more = e->batch->has_more || e->flush;
    free_batch(e);
    wait_for(e, has_more ? 0 : e->settings->delay_s);
}

static void on_flush(void *self, struct message *request)
{
    struct exporter *e = self;
    e->flush = request;
    actor_timer(&e->actor, &flush_timer, FLUSH_S);
    on_due(e, NULL);
}

/* A worker is waited for, since a batch that is sent and not deleted would be sent again. */
static void on_flush_overdue(void *self, struct message *message)
{
    (void)message;
    struct exporter *e = self;
    e->is_flush_overdue = true;
    if (e->state == SENDING)
        finish_overdue_flush(e);
}

static void release(void *self)
{
    struct exporter *e = self;
    free_batch(e);
    http_close(e->http);
}

actor_id exporter_spawn(struct actor *parent, struct store *store,
                        const struct otel_settings *settings, const char *sender)
{
    static const struct route routes[] = {{MESSAGE_TIMER, &read_topic, on_due},
                                          {MESSAGE_REPLY, &read_topic, on_read},
                                          {MESSAGE_NOTE, &sent_topic, on_sent},
                                          {MESSAGE_REPLY, &delete_topic, on_deleted},
                                          {MESSAGE_REQUEST, &exporter_flush, on_flush},
                                          {MESSAGE_CANCEL, &exporter_flush, on_flush_overdue},
                                          {MESSAGE_TIMER, &flush_timer, on_flush_overdue},
                                          {0}};
    static const struct actor_kind kind = {"span exporter", sizeof(struct exporter), routes,
                                           release};
    struct exporter *e = actor_spawn(&kind, parent);
    e->store = store;
    e->settings = settings;
    e->sender = sender;
    e->http = http_open(on_transfer_done);
    wait_for(e, 0);
    return e->actor.id;
}
