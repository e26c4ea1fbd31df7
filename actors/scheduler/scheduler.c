#include <stdio.h>

#include "actors/scheduler/cluster.h"
#include "actors/scheduler/internal.h"
#include "actors/scheduler/tunnel.h"
#include "actors/scheduler/webhook_sender.h"
#include "actors/vm/vm.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/metrics.h"

#define DEFAULT_SERVER_SLOTS 64
/* The queue is polled every second. */
#define STUCK_S 15

METRIC(slots, .name = "reins_slots", .type = METRIC_GAUGE,
       .help = "Jobs that this server may run at once.");
METRIC(slots_used, .name = "reins_slots_used", .type = METRIC_GAUGE,
       .help = "Jobs that this server is running.");
METRIC(stops, .name = "reins_job_stops_total",
       .help = "Jobs that stopped running, by their status then.",
       .labels = {{.name = "status",
                   .values = METRIC_VALUES("done", "failed", "check_failed", "limit", "cancelled",
                                           "parked", "not_opened")}});

const struct topic scheduler_shut_down = {"shut down", NULL};
const struct topic scheduler_wake = {"wake", NULL};
const struct topic scheduler_check = {"check the scheduler", NULL};
const struct topic scheduler_unfit = {"unfit", NULL}, scheduler_fit = {"fit", NULL};
const struct topic scheduler_attach = {"attach a terminal", terminal_request_release};

struct running_job *scheduler_start_job(struct scheduler *s, struct job_request *request,
                                        bool is_terminal)
{
    struct running_job *job = NEW(struct running_job);
    *job = (struct running_job){.actor = job_spawn(&s->actor, s->services),
                                .key = xstrdup(request->key),
                                .is_terminal = is_terminal};
    map_put(&s->running, number_key(job->actor).text, job);
    if (!is_terminal)
        run_queue_take_slot(&s->queue);
    log_for_job(LOG_INFO, job->key, "%s",
                is_terminal ? "job opened for a terminal" : "job started");
    actor_ask(&s->actor, job->actor, &job_run, request);
    return job;
}

static void free_running_job(void *value)
{
    struct running_job *job = value;
    config_snapshot_drop(job->config_snapshot);
    free(job->key);
    free(job->batch);
    free(job);
}

/* Returns false once the oldest request has to wait, or there is none. */
static bool serve_next_request(struct scheduler *s)
{
    void *waiting = NULL;
    enum run_decision decision = run_queue_next(&s->queue, &waiting);
    struct message *request = waiting;
    struct error err;
    switch (decision) {
    case RUN_WAIT:
        return false;
    case RUN_START:
        scheduler_start_job(s, request->body, false)->request = request;
        request->body = NULL;
        return true;
    case RUN_REFUSE_STOPPED:
        error_fill(&err, ERR_CANCELLED, NULL, "stopped before it began");
        break;
    case RUN_REFUSE_OUTAGE:
        error_fill(&err, ERR_UNAVAILABLE, NULL, "its model is unavailable");
        break;
    }
    actor_reply(request, &err);
    return true;
}

void scheduler_advance(struct scheduler *s)
{
    while (serve_next_request(s))
        continue;
    metric_set(&slots_used, (double)s->queue.running);
    store_queue_claim_if_due(s);
    if (s->shutdown && !s->running.count && !s->store_queue.is_claiming &&
        !s->store_queue.transfers) {
        actor_reply(s->shutdown, NULL);
        s->shutdown = NULL;
        actor_stop(s->actor.id);
    }
}

static void on_run(void *self, struct message *request)
{
    struct scheduler *s = self;
    const struct job_request *job = request->body;
    run_queue_add(&s->queue, request, job->spec ? job->spec->model : NULL);
    scheduler_advance(s);
}

static void log_ending(const struct running_job *job, const struct message *reply)
{
    const struct job_request *request = reply->body;
    const char *previous = log_set_job(job->key);
    enum job_status status = job_status_get(request->result);
    const char *reason = json_string(request->result, "reason", "");
    /* Further lines quote a command's output, which does not belong in the log. */
    int shown = (int)MIN(strcspn(reason, "\n"), 500);
    if (reply->err)
        log_failure(LOG_WARN, reply->err, "job could not run");
    else
        log_write(status == JOB_FAILED && request->did_work ? LOG_WARN : LOG_INFO,
                  "job stopped: %s%s%.*s", job_status_name(status), shown ? ": " : "", shown,
                  reason);
    if (request->unwritten)
        log_error("job's log or files could not be written: %s", request->unwritten);
    log_set_job(previous);
}

static void count_stop(const struct message *reply)
{
    enum job_status status = job_status_get(((struct job_request *)reply->body)->result);
    if (reply->err)
        metric_count(&stops, "not_opened");
    else
        metric_count(&stops, job_status_name(job_status_is_final(status) ? status : JOB_PARKED));
}

static void answer_request(struct scheduler *s, struct message *request, struct message *reply)
{
    const struct job_request *job = reply->body;
    if (job->outage)
        run_queue_note_outage(&s->queue, job->outage);
    request->body = reply->body;
    reply->body = NULL;
    webhook_deliver_then_reply(&s->actor, s->services, request, reply->err);
}

static void on_job_stopped(void *self, struct message *reply)
{
    struct scheduler *s = self;
    struct job_request *request = reply->body;
    struct running_job *job = map_remove(&s->running, number_key(reply->from).text);
    log_ending(job, reply);
    if (!job->is_terminal) {
        run_queue_return_slot(&s->queue);
        count_stop(reply);
    }
    if (job->is_terminal && reply->err && request->terminal_socket) {
        vm_refuse_terminal(request->terminal_socket, reply->err);
        request->terminal_socket = 0;
    }
    if (job->request) {
        answer_request(s, job->request, reply);
    } else {
        map_remove(&s->by_key, job->key);
        store_queue_give_back(s, job, reply);
    }
    free_running_job(job);
    scheduler_advance(s);
}

static void stop_job(struct scheduler *s, const struct running_job *job,
                     const struct job_stop *stop)
{
    struct job_stop *copy = NEW(struct job_stop);
    *copy = *stop;
    actor_tell(&s->actor, job->actor, &job_stop, copy);
}

void scheduler_park_job(struct scheduler *s, const struct running_job *job, const char *reason)
{
    struct job_stop stop = {0};
    snprintf(stop.reason, sizeof stop.reason, "%s", reason);
    stop_job(s, job, &stop);
}

static void stop_all(struct scheduler *s, const struct job_stop *stop)
{
    log_debug("stopping %zu jobs: %s", s->running.count, stop->reason);
    s->queue.is_stopping = true;
    MAP_EACH(item, &s->running)
        stop_job(s, item->value, stop);
    scheduler_advance(s);
}

static void on_stop(void *self, struct message *note)
{
    stop_all(self, note->body);
}

static void on_shut_down(void *self, struct message *request)
{
    struct scheduler *s = self;
    s->shutdown = request;
    stop_all(s, &(struct job_stop){.reason = "the server was stopped"});
}

static void on_check(void *self, struct message *request)
{
    const struct scheduler *s = self;
    struct error err = {0};
    if (s->queue.is_stopping)
        error_fill(&err, ERR_UNAVAILABLE, NULL, "it is stopping");
    else if (clock_steady() - s->store_queue.claimed_at > STUCK_S)
        error_fill(&err, ERR_UNAVAILABLE, "Check the store.",
                   "it has not been able to take jobs from the queue for %d s", STUCK_S);
    actor_reply(request, err.kind == ERR_NONE ? NULL : &err);
}

static void on_fitness(void *self, struct message *note)
{
    struct scheduler *s = self;
    s->store_queue.is_unfit = note->topic == &scheduler_unfit;
    store_queue_on_wake(s, note);
}

/* Running jobs keep the config that they started with. */
static void use_config(struct scheduler *s, struct config_snapshot *config_snapshot)
{
    config_snapshot_drop(s->config_snapshot);
    s->config_snapshot = config_snapshot_retain(config_snapshot);
    s->services = &config_snapshot->services;
    s->queue.slots = (size_t)server_setting(s->services->config, "slots", DEFAULT_SERVER_SLOTS);
    metric_set(&slots, (double)s->queue.slots);
    actor_timer(&s->actor, &store_queue_poll_timer, 0);
}

static void on_config_snapshot(void *self, struct message *note)
{
    struct scheduler *s = self;
    use_config(s, ((struct config_snapshot_note *)note->body)->config_snapshot);
    actor_tell(&s->actor, s->cluster, &config_snapshot_topic, note->body);
    note->body = NULL;
}

static void release(void *self)
{
    struct scheduler *s = self;
    run_queue_release(&s->queue);
    store_queue_release(&s->store_queue);
    terminals_release(s);
    map_release(&s->running, free_running_job);
    map_release(&s->by_key, NULL);
    for (size_t i = 0; i < BUDGET_SCOPES; i++)
        map_release(&s->monthly_budgets[i], free);
    map_release(&s->batch_budgets, free);
    config_snapshot_drop(s->config_snapshot);
}

static struct scheduler *spawn(struct actor *parent)
{
    static const struct route routes[] = {
        {MESSAGE_REQUEST, &job_run, on_run},
        {MESSAGE_REPLY, &job_run, on_job_stopped},
        {MESSAGE_NOTE, &job_stop, on_stop},
        {MESSAGE_REQUEST, &scheduler_shut_down, on_shut_down},
        {MESSAGE_REQUEST, &scheduler_check, on_check},
        {MESSAGE_NOTE, &scheduler_unfit, on_fitness},
        {MESSAGE_NOTE, &scheduler_fit, on_fitness},
        {MESSAGE_NOTE, &config_snapshot_topic, on_config_snapshot},
        {MESSAGE_NOTE, &scheduler_wake, store_queue_on_wake},
        {MESSAGE_TIMER, &store_queue_poll_timer, store_queue_on_poll},
        {MESSAGE_REPLY, &claim_topic, store_queue_on_claimed},
        {MESSAGE_REPLY, &store_queue_release_topic, store_queue_on_released},
        {MESSAGE_NOTE, &scheduler_attach, terminals_on_attach},
        {MESSAGE_REPLY, &job_attach, terminals_on_attached},
        {MESSAGE_REPLY, &tunnel_open, terminals_on_attached},
        {MESSAGE_REPLY, &terminals_take_topic, terminals_on_taken},
        {MESSAGE_TIMER, &terminals_retry_timer, terminals_on_retry},
        {0}};
    static const struct actor_kind kind = {"scheduler", sizeof(struct scheduler), routes, release};
    return actor_spawn(&kind, parent);
}

actor_id scheduler_spawn(struct actor *parent, const struct services *services, size_t slots)
{
    struct scheduler *s = spawn(parent);
    s->services = services;
    s->queue.slots = slots;
    return s->actor.id;
}

actor_id scheduler_spawn_for_server(struct actor *parent, struct config_snapshot *config_snapshot,
                                    char *holder)
{
    struct scheduler *s = spawn(parent);
    s->store_queue.holder = holder;
    s->store_queue.claimed_at = clock_steady();
    use_config(s, config_snapshot);
    s->cluster = cluster_spawn(&s->actor, config_snapshot);
    return s->actor.id;
}
