#include "actors/log_writer/log_writer.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/map.h"
#include "store/audit.h"
#include "store/inbox.h"
#include "store/sign_ins.h"

#define POLL_INTERVAL_S 0.1

struct log_writer {
    struct actor actor;
    struct store *store;
    struct event_bus *bus;
    /* The requests for the next commit, and those in the one that is being written. */
    struct message **waiting, **committing;
    size_t waiting_count, committing_count;
    struct map watchers;  /* a job's key to its actor's id */
    size_t live_watchers; /* how many were left when the stopped ones were last forgotten */
    bool is_sealing;
    bool seal_is_failing, poll_is_failing;
};

struct commit {
    struct store *store;
    struct append **appends;
    size_t count;
};

struct poll {
    struct store *store;
    cJSON *messages;
};

static void release_append(void *body)
{
    append_release(body);
}

static void release_note(void *body)
{
    struct log_writer_note *note = body;
    free(note->key);
    cJSON_Delete(note->inbox_message);
}

static void release_commit(void *body)
{
    struct commit *commit = body;
    for (size_t i = 0; i < commit->count; i++) {
        append_release(commit->appends[i]);
        free(commit->appends[i]);
    }
    free(commit->appends);
}

static void release_poll(void *body)
{
    cJSON_Delete(((struct poll *)body)->messages);
}

const struct topic log_writer_append = {"append", release_append};
const struct topic log_writer_watch = {"watch inbox", release_note};
const struct topic log_writer_inbox = {"inbox message", release_note};
static const struct topic seal_topic = {"seal audit entries", NULL};
static const struct topic commit_topic = {"commit", release_commit};
static const struct topic poll_topic = {"poll inboxes", release_poll};

static int commit_work(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    struct commit *commit = body;
    return store_append(commit->store, commit->appends, commit->count, err);
}

static void commit_waiting(struct log_writer *log_writer)
{
    if (log_writer->committing_count || !log_writer->waiting_count)
        return;
    struct commit *commit = NEW(struct commit);
    commit->store = log_writer->store;
    for (size_t i = 0; i < log_writer->waiting_count; i++) {
        *PUSH(commit->appends, commit->count) = log_writer->waiting[i]->body;
        log_writer->waiting[i]->body = NULL;
        *PUSH(log_writer->committing, log_writer->committing_count) = log_writer->waiting[i];
    }
    log_writer->waiting_count = 0;
    actor_work(&log_writer->actor, LANE_STORE, &commit_topic, commit, commit_work);
}

static void on_append(void *self, struct message *request)
{
    struct log_writer *log_writer = self;
    *PUSH(log_writer->waiting, log_writer->waiting_count) = request;
    commit_waiting(log_writer);
}

static void acknowledge(struct log_writer *log_writer, struct message *request,
                        const struct append *append)
{
    if (append->refused) {
        struct error err;
        error_fill(&err, ERR_BUSY, NULL, "the job has passed to another process");
        actor_reply(request, &err);
        return;
    }
    /* In this order, the job takes its next step before its viewers get their turn. */
    actor_reply(request, NULL);
    bus_publish_logged(log_writer->bus, &log_writer->actor, append);
}

static void on_committed(void *self, struct message *reply)
{
    struct log_writer *log_writer = self;
    struct commit *commit = reply->body;
    if (reply->err)
        log_failure(LOG_ERROR, reply->err, "cannot write the events of %zu jobs", commit->count);
    for (size_t i = 0; i < commit->count; i++) {
        if (reply->err)
            actor_reply(log_writer->committing[i], reply->err);
        else
            acknowledge(log_writer, log_writer->committing[i], commit->appends[i]);
    }
    log_writer->committing_count = 0;
    commit_waiting(log_writer);
}

static void on_watch(void *self, struct message *note)
{
    struct log_writer *log_writer = self;
    actor_id *watcher = NEW(actor_id);
    *watcher = note->from;
    free(map_put(&log_writer->watchers, ((struct log_writer_note *)note->body)->key, watcher));
}

static int poll_work(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    struct poll *poll = body;
    return store_inbox_list(poll->store, NULL, poll->messages, err);
}

static void on_poll_time(void *self, struct message *tick)
{
    (void)tick;
    struct log_writer *log_writer = self;
    struct poll *poll = NEW(struct poll);
    *poll = (struct poll){log_writer->store, cJSON_CreateArray()};
    actor_work(&log_writer->actor, LANE_QUICK, &poll_topic, poll, poll_work);
}

static int seal_work(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    struct store *store = *(struct store **)body;
    return audit_seal_if_due(store, err) < 0 ? -1 : sign_ins_store_uses(store, err);
}

/* Polling and sealing are tried ten times a second, so only the first failure in a row is logged.
 */
static void log_first_failure(bool *is_failing, const struct error *err, const char *what)
{
    if (err && !*is_failing)
        log_failure(LOG_ERROR, err, "cannot %s", what);
    *is_failing = err != NULL;
}

static void on_sealed(void *self, struct message *reply)
{
    struct log_writer *log_writer = self;
    log_first_failure(&log_writer->seal_is_failing, reply->err, "seal the audit log");
    log_writer->is_sealing = false;
}

static void seal_if_due(struct log_writer *log_writer)
{
    sign_ins_end_hour(log_writer->store, clock_steady());
    if (log_writer->is_sealing ||
        (!log_writer->store->audit.is_due && !sign_ins_has_uses(log_writer->store)))
        return;
    struct store **store = NEW(struct store *);
    *store = log_writer->store;
    log_writer->is_sealing = true;
    actor_work(&log_writer->actor, LANE_STORE, &seal_topic, store, seal_work);
}

/* The scan is skipped until the map has doubled, so that it costs each job a constant time. */
static void forget_stopped_watchers(struct log_writer *log_writer)
{
    struct list stopped = {0};
    if (log_writer->watchers.count <= 2 * log_writer->live_watchers)
        return;
    MAP_EACH(item, &log_writer->watchers)
        if (!actor_lives(*(actor_id *)item->value))
            list_add(&stopped, item->key);
    for (size_t i = 0; i < stopped.count; i++)
        free(map_remove(&log_writer->watchers, stopped.items[i]));
    log_writer->live_watchers = log_writer->watchers.count;
    list_release(&stopped);
}

static void on_polled(void *self, struct message *reply)
{
    struct log_writer *log_writer = self;
    const cJSON *inbox_message;
    log_first_failure(&log_writer->poll_is_failing, reply->err, "read the jobs' inboxes");
    forget_stopped_watchers(log_writer);
    seal_if_due(log_writer);
    cJSON_ArrayForEach(inbox_message, ((struct poll *)reply->body)->messages) {
        const actor_id *watcher =
            map_get(&log_writer->watchers, json_string(inbox_message, "job", ""));
        if (!watcher)
            continue;
        struct log_writer_note *note = NEW(struct log_writer_note);
        note->inbox_message = cJSON_Duplicate(inbox_message, true);
        actor_tell(&log_writer->actor, *watcher, &log_writer_inbox, note);
    }
    actor_timer(&log_writer->actor, &poll_topic, POLL_INTERVAL_S);
}

static void release(void *self)
{
    struct log_writer *log_writer = self;
    free(log_writer->waiting);
    free(log_writer->committing);
    map_release(&log_writer->watchers, free);
}

actor_id log_writer_spawn(struct actor *parent, struct event_bus *bus)
{
    static const struct route routes[] = {{MESSAGE_REQUEST, &log_writer_append, on_append},
                                          {MESSAGE_REPLY, &commit_topic, on_committed},
                                          {MESSAGE_NOTE, &log_writer_watch, on_watch},
                                          {MESSAGE_TIMER, &poll_topic, on_poll_time},
                                          {MESSAGE_REPLY, &poll_topic, on_polled},
                                          {MESSAGE_REPLY, &seal_topic, on_sealed},
                                          {0}};
    static const struct actor_kind kind = {"log writer", sizeof(struct log_writer), routes,
                                           release};
    struct log_writer *log_writer = actor_spawn(&kind, parent);
    log_writer->store = bus->store;
    log_writer->bus = bus;
    actor_timer(&log_writer->actor, &poll_topic, POLL_INTERVAL_S);
    return log_writer->actor.id;
}
