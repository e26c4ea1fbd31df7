#include "actors/scheduler/dispatcher.h"

#include <math.h>
#include <stdio.h>

#include "actors/budget/budget.h"
#include "actors/scheduler/cluster.h"
#include "actors/scheduler/fair_share.h"
#include "actors/vm/orphan_gc.h"
#include "actors/vm/vm.h"
#include "base/clock.h"
#include "base/file.h"
#include "store/job/mark_failed.h"
#include "store/queue.h"
#include "store/users.h"

#define DEFAULT_SLOTS 64
#define DEFAULT_WAKE_S 60
/* For jobs whose time has come, and for what other processes have queued or spent. */
#define LOOK_S 1
#define SWEEP_S 600
/* After a job could not be opened for now, or the store could not be told of its end. */
#define AGAIN_S 2
/* For how long after a shared store has failed a job that parks is tried again that soon. */
#define DB_RECOVERY_WINDOW_S 15
/* For a visitor whose job is just starting, ending or changing hands. */
#define VISIT_AGAIN_S 0.05
#define VISIT_TRIES 60

struct running {
    actor_id job;
    char *key;
    struct config_snapshot *config_snapshot;
    bool is_visit, is_lost;
};

/* A job that this server holds in the store, and is to take or to give back. */
struct handing {
    struct store *store;
    char *holder, *key;
    char *failure; /* why it can never be opened, or NULL */
    double due;
    bool heeds_mail;
    struct terminal_request visitor;
};

struct dispatcher {
    struct actor actor;
    struct config_snapshot *config_snapshot;
    char *holder;
    actor_id peers;
    struct map running, by_key; /* by the job's actor, and by its key */
    struct map budgets;         /* a user to their budget's actor */
    struct handing **unreturned;
    struct terminal_request *waiting;
    size_t waiting_count, unreturned_count, handings;
    size_t visits; /* of the running; they take no slot of the server */
    bool allotting, is_stale, recovers;
    struct message *stopping;
};

static void release_handing(void *body)
{
    struct handing *handing = body;
    free(handing->holder);
    free(handing->key);
    free(handing->failure);
    terminal_request_release(&handing->visitor);
}

const struct topic dispatcher_wake = {"wake", NULL}, dispatcher_stop = {"stop", NULL},
                   dispatcher_attach = {"visit", terminal_request_release};
static const struct topic returning = {"job's return", release_handing},
                          taking = {"job's taking", release_handing}, look = {"look", NULL},
                          sweeping = {"sweep", orphan_gc_release}, readmitting = {"readmit", NULL};

static void park(struct dispatcher *d, const struct running *running, const char *reason)
{
    struct job_stop *stop = NEW(struct job_stop);
    snprintf(stop->reason, sizeof stop->reason, "%s", reason);
    actor_tell(&d->actor, running->job, &job_stop, stop);
}

static void advance(struct dispatcher *d)
{
    if (d->stopping && !d->running.count && !d->allotting && !d->handings) {
        actor_reply(d->stopping, NULL);
        actor_stop(d->actor.id);
    }
    if (d->stopping || d->allotting || !d->is_stale)
        return;
    struct fair_share *a = NEW(struct fair_share);
    double slots = server_setting(&d->config_snapshot->config, "slots", DEFAULT_SLOTS);
    *a = (struct fair_share){.config_snapshot = config_snapshot_retain(d->config_snapshot),
                             .holder = xstrdup(d->holder),
                             .free_slots = (int64_t)slots - (int64_t)(d->running.count - d->visits),
                             .recovers = d->recovers,
                             .compares = d->recovers && d->peers,
                             .is_settled = !d->handings && !d->unreturned_count};
    if (a->compares)
        MAP_EACH(item, &d->by_key)
            map_add(&a->running, item->key);
    MAP_EACH(budget, &d->budgets)
        if (d->recovers)
            list_add(&a->spenders, budget->key);
    d->allotting = true;
    d->is_stale = d->recovers = false;
    actor_work(&d->actor, LANE_STORE, &fair_share_topic, a, fair_share_make);
}

static void on_wake(void *self, struct message *note)
{
    (void)note;
    struct dispatcher *d = self;
    d->is_stale = true;
    advance(d);
}

static int return_job(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    const struct handing *h = body;
    bool has_ended = h->failure && job_mark_failed(h->store, h->key, h->failure, err) == 0;
    return queue_release(h->store, h->holder, h->key, has_ended ? 0 : h->due,
                         has_ended || h->heeds_mail, err);
}

static struct handing *new_handing(struct dispatcher *d, const char *key)
{
    struct handing *handing = NEW(struct handing);
    *handing = (struct handing){.store = d->config_snapshot->services.store,
                                .holder = xstrdup(d->holder),
                                .key = xstrdup(key)};
    return handing;
}

static void give_back(struct dispatcher *d, const char *key, double due, bool heeds_mail,
                      const struct error *err)
{
    struct handing *handing = new_handing(d, key);
    if (err && (err->kind == ERR_FAILED || err->kind == ERR_USAGE || err->kind == ERR_NOT_FOUND))
        handing->failure = xformat("the job cannot be opened: %s", err->cause);
    handing->due = due;
    handing->heeds_mail = heeds_mail;
    d->handings++;
    actor_work(&d->actor, LANE_STORE, &returning, handing, return_job);
}

static void on_returned(void *self, struct message *reply)
{
    struct dispatcher *d = self;
    d->handings--;
    bus_publish_live(d->config_snapshot->services.bus, &d->actor,
                     ((struct handing *)reply->body)->key, 0, EVENT_RELEASED, "{}");
    if (reply->err) {
        *PUSH(d->unreturned, d->unreturned_count) = reply->body;
        reply->body = NULL;
        advance(d);
        return;
    }
    cluster_wake(d->config_snapshot->services.store);
    on_wake(d, NULL);
}

static void start_job(struct dispatcher *d, struct job_request *order)
{
    struct running *running = NEW(struct running);
    *running = (struct running){.job = job_spawn(&d->actor, &d->config_snapshot->services),
                                .key = xstrdup(order->key),
                                .config_snapshot = config_snapshot_retain(d->config_snapshot),
                                .is_visit = order->visitor};
    map_put(&d->running, number_key(running->job).text, running);
    map_put(&d->by_key, running->key, running);
    d->visits += running->is_visit;
    order->options.parks_on_bad_config = true;
    actor_ask(&d->actor, running->job, &job_run, order);
}

static void free_running(void *value)
{
    struct running *running = value;
    config_snapshot_drop(running->config_snapshot);
    free(running->key);
    free(running);
}

static double next_due(const struct dispatcher *d, const struct running *running,
                       const struct message *reply)
{
    const struct job_request *order = reply->body;
    if (running->is_visit)
        return -1;
    if (reply->err)
        return clock_wall() + (d->stopping ? 0 : AGAIN_S);
    enum job_status status = job_status_get(order->result);
    if ((status != JOB_PARKED && status != JOB_RUNNING) ||
        (json_get(order->result, "approval") && !order->unwritten))
        return 0;
    if (d->stopping)
        return clock_wall();
    double wake_s = server_setting(&d->config_snapshot->config, "wake_s", DEFAULT_WAKE_S);
    /* It may have parked for nothing but the database's absence. */
    bool is_eager =
        running->is_lost || (d->peers && order->unwritten) ||
        database_failed_within(d->config_snapshot->services.store->database, DB_RECOVERY_WINDOW_S);
    return clock_wall() + (is_eager ? MIN(AGAIN_S, wake_s) : wake_s);
}

static void on_job_done(void *self, struct message *reply)
{
    struct dispatcher *d = self;
    struct job_request *order = reply->body;
    struct running *running = map_remove(&d->running, number_key(reply->from).text);
    map_remove(&d->by_key, running->key);
    d->visits -= running->is_visit;
    if (reply->err && order->visitor) {
        vm_refuse_terminal(order->visitor, reply->err);
        order->visitor = 0;
    }
    /* A job that could not log would not have read its mail either. */
    give_back(d, running->key, next_due(d, running, reply), !reply->err && !order->unwritten,
              running->is_visit ? NULL : reply->err);
    free_running(running);
}

static void amend_budgets(struct dispatcher *d, const struct fair_share *a)
{
    for (size_t i = 0; i < a->spenders.count; i++) {
        const char *user = a->spenders.items[i];
        actor_id *budget = map_get(&d->budgets, user);
        struct budget_terms terms = {
            server_user_setting(&a->config_snapshot->config, user, "usd", INFINITY),
            json_number(a->spent, user, 0), users_month()};
        if (budget) {
            struct budget_terms *body = NEW(struct budget_terms);
            *body = terms;
            actor_tell(&d->actor, *budget, &budget_amend, body);
        } else if (json_get(a->spent, user)) {
            map_put(&d->budgets, user, budget = NEW(actor_id));
            *budget = budget_spawn(&d->actor, terms);
        }
    }
}

/* The others have taken this server for dead. What it still runs would be refused anyway. */
static void let_go_of_lost(struct dispatcher *d, const struct fair_share *a)
{
    for (size_t i = 0; i < a->lost.count; i++) {
        struct running *running = map_get(&d->by_key, a->lost.items[i]);
        if (running) {
            running->is_lost = true;
            park(d, running, "the server lost its hold on the job");
        }
    }
}

static void on_allotted(void *self, struct message *reply)
{
    struct dispatcher *d = self;
    const struct fair_share *a = reply->body;
    const cJSON *taken;
    d->allotting = false;
    if (!reply->err)
        amend_budgets(d, a);
    let_go_of_lost(d, a);
    cJSON_ArrayForEach(taken, a->taken) {
        const char *key = json_string(taken, "key", "");
        const actor_id *budget = map_get(&d->budgets, json_string(taken, "owner", ""));
        if (map_get(&d->by_key, key)) /* it was lost and is found again, before it has ended */
            continue;
        if (reply->err || d->stopping) {
            give_back(d, key, d->stopping ? -1 : clock_wall() + AGAIN_S, false, NULL);
            continue;
        }
        struct job_request *order = NEW(struct job_request);
        *order = (struct job_request){.key = xstrdup(key),
                                      .refusal = xstrdup(json_string(taken, "refusal", NULL)),
                                      .budget = budget ? *budget : 0};
        start_job(d, order);
        d->is_stale = true;
    }
    advance(d);
}

static int take_job(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    const struct handing *h = body;
    return queue_take_this(h->store, h->holder, h->key, err);
}

static struct terminal_request take_visitor(struct terminal_request *from)
{
    struct terminal_request visitor = *from;
    *from = (struct terminal_request){0};
    return visitor;
}

static void admit(struct dispatcher *d, struct terminal_request *visitor)
{
    const struct running *running = map_get(&d->by_key, visitor->key);
    if (running) {
        struct terminal_request *body = NEW(struct terminal_request);
        *body = take_visitor(visitor);
        actor_ask(&d->actor, running->job, &job_attach, body);
        return;
    }
    struct handing *handing = new_handing(d, visitor->key);
    handing->visitor = take_visitor(visitor);
    d->handings++;
    actor_work(&d->actor, LANE_STORE, &taking, handing, take_job);
}

/* One `reins ssh` right after another meets the job while it is still being put away. */
static void postponed(struct dispatcher *d, struct terminal_request *visitor,
                      const struct error *err)
{
    if ((err->kind == ERR_BUSY || err->kind == ERR_GONE) && visitor->tries++ < VISIT_TRIES) {
        *PUSH(d->waiting, d->waiting_count) = take_visitor(visitor);
        if (d->waiting_count == 1)
            actor_timer(&d->actor, &readmitting, VISIT_AGAIN_S);
        return;
    }
    vm_refuse_terminal(visitor->socket, err);
    visitor->socket = -1;
}

static void on_visit(void *self, struct message *note)
{
    admit(self, note->body);
}

static void on_readmit(void *self, struct message *tick)
{
    (void)tick;
    struct dispatcher *d = self;
    while (d->waiting_count && !d->stopping)
        admit(d, &d->waiting[--d->waiting_count]);
}

static void on_visited(void *self, struct message *reply)
{
    if (reply->err)
        postponed(self, reply->body, reply->err);
}

static void on_taken(void *self, struct message *reply)
{
    struct dispatcher *d = self;
    struct handing *handing = reply->body;
    struct terminal_request *visitor = &handing->visitor;
    d->handings--;
    if (reply->err) {
        postponed(d, visitor, reply->err);
    } else {
        struct job_request *order = NEW(struct job_request);
        *order = (struct job_request){.key = xstrdup(handing->key),
                                      .visitor = visitor->socket,
                                      .visited_vm = xstrdup(visitor->vm)};
        start_job(d, order);
        visitor->socket = -1;
    }
    advance(d);
}

static void on_look(void *self, struct message *tick)
{
    struct dispatcher *d = self;
    for (; d->unreturned_count; d->handings++)
        actor_work(&d->actor, LANE_STORE, &returning, d->unreturned[--d->unreturned_count],
                   return_job);
    d->recovers = true;
    actor_timer(&d->actor, &look, LOOK_S);
    on_wake(d, tick);
}

static void on_sweep(void *self, struct message *message)
{
    struct dispatcher *d = self;
    if (message->kind == MESSAGE_REPLY) {
        actor_timer(&d->actor, &sweeping, SWEEP_S);
        return;
    }
    struct vm_sweep *sweep = NEW(struct vm_sweep);
    sweep->store = d->config_snapshot->services.store;
    sweep->entries = cJSON_Duplicate(json_get(d->config_snapshot->config.root, "vms"), true);
    actor_work(&d->actor, LANE_SLOW, &sweeping, sweep, orphan_gc_run);
}

static void on_config_snapshot(void *self, struct message *note)
{
    struct dispatcher *d = self;
    config_snapshot_drop(d->config_snapshot);
    d->config_snapshot =
        config_snapshot_retain(((struct config_snapshot_note *)note->body)->config_snapshot);
    actor_tell(&d->actor, d->peers, &config_snapshot_topic, note->body);
    note->body = NULL;
    on_look(d, note);
}

static void on_stop(void *self, struct message *request)
{
    struct dispatcher *d = self;
    d->stopping = request;
    MAP_EACH(item, &d->running)
        park(d, item->value, "the server was stopped");
    advance(d);
}

static void release(void *self)
{
    struct dispatcher *d = self;
    while (d->unreturned_count) {
        release_handing(d->unreturned[--d->unreturned_count]);
        free(d->unreturned[d->unreturned_count]);
    }
    free(d->unreturned);
    while (d->waiting_count)
        terminal_request_release(&d->waiting[--d->waiting_count]);
    free(d->waiting);
    map_release(&d->running, free_running);
    map_release(&d->by_key, NULL);
    map_release(&d->budgets, free);
    config_snapshot_drop(d->config_snapshot);
    free(d->holder);
}

actor_id dispatcher_spawn(struct actor *parent, struct config_snapshot *config_snapshot,
                          char *holder)
{
    static const struct route routes[] = {
        {MESSAGE_NOTE, &cluster_woken, on_wake},
        {MESSAGE_NOTE, &dispatcher_wake, on_wake},
        {MESSAGE_REPLY, &fair_share_topic, on_allotted},
        {MESSAGE_REPLY, &job_run, on_job_done},
        {MESSAGE_REPLY, &returning, on_returned},
        {MESSAGE_NOTE, &dispatcher_attach, on_visit},
        {MESSAGE_REPLY, &job_attach, on_visited},
        {MESSAGE_TIMER, &readmitting, on_readmit},
        {MESSAGE_REPLY, &taking, on_taken},
        {MESSAGE_TIMER, &look, on_look},
        {MESSAGE_TIMER, &sweeping, on_sweep},
        {MESSAGE_REPLY, &sweeping, on_sweep},
        {MESSAGE_NOTE, &config_snapshot_topic, on_config_snapshot},
        {MESSAGE_REQUEST, &dispatcher_stop, on_stop},
        {0}};
    static const struct actor_kind kind = {"dispatcher", sizeof(struct dispatcher), routes,
                                           release};
    struct dispatcher *d = actor_spawn(&kind, parent);
    d->config_snapshot = config_snapshot_retain(config_snapshot);
    d->holder = holder;
    d->peers = cluster_spawn(&d->actor, config_snapshot);
    actor_timer(&d->actor, &look, 0);
    actor_timer(&d->actor, &sweeping, SWEEP_S);
    return d->actor.id;
}
