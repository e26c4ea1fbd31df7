#include "actors/server/health.h"

#include "actors/scheduler/scheduler.h"
#include "actors/server/http/internal.h"
#include "actors/vm/machine_probe.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/metrics.h"
#include "base/spawner.h"
#include "store/probe.h"

/* How long a result lasts, except that a sandbox that has started counts for longer. */
#define INTERVAL_S 1
#define SANDBOX_INTERVAL_S 30
/* A failing server takes no jobs, so it checks again this often even if nobody asks. */
#define RETRY_S 5
/* A request waits this long for a check, and then gets the check's previous result. */
#define MAX_WAIT_S 0.5

enum check_id { CHECK_SPAWNER, CHECK_STORE, CHECK_SCHEDULER, CHECK_SANDBOX, CHECK_COUNT };

static const char *const check_names[] = {"spawner", "store", "scheduler", "sandbox", NULL};

METRIC(failing, .name = "reins_health_failing", .type = METRIC_GAUGE,
       .help = "1 while this check makes /healthz fail.",
       .labels = {{.name = "check", .values = check_names}});

/* Times are on the steady clock. */
struct check {
    uint64_t request; /* while it runs; otherwise 0 */
    double started_at, due;
    bool has_result, is_failing;
};

struct health {
    struct actor actor;
    struct config_snapshot *config_snapshot;
    actor_id scheduler;
    struct check checks[CHECK_COUNT];
    bool is_unfit; /* as the scheduler was told */
    struct message **waiting;
    size_t waiting_count;
};

static void release_probe(void *body)
{
    config_snapshot_drop(*(struct config_snapshot **)body);
}

const struct topic health_refresh = {"refresh the health", NULL};
static const struct topic probe_topic = {"health check", release_probe};
static const struct topic wait_timer = {"stop waiting for health checks", NULL};
static const struct topic retry_timer = {"check the health again", NULL};

static int try_spawner(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)body;
    (void)cancelled;
    if (spawner_is_alive())
        return 0;
    return error_set(err, ERR_FAILED, "Restart the server.",
                     "the spawner has died, so no program can be started");
}

static int try_store(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    struct store *store = (*(struct config_snapshot **)body)->services.store;
    return probe_folder(store->folder, err) < 0 ? -1 : probe_database(store, err);
}

static int try_sandbox(void *body, const atomic_bool *cancelled, struct error *err)
{
    const struct config_snapshot *snapshot = *(struct config_snapshot **)body;
    return machine_probe(&snapshot->config, snapshot->services.store->folder, cancelled, err);
}

static const struct check_kind {
    work_function *work; /* NULL for the scheduler, which is asked */
    enum lane lane;
    double timeout_s;
} kinds[CHECK_COUNT] = {
    [CHECK_SPAWNER] = {try_spawner, LANE_QUICK, 15},
    [CHECK_STORE] = {try_store, LANE_STORE, 15},
    [CHECK_SCHEDULER] = {.timeout_s = 15},
    [CHECK_SANDBOX] = {try_sandbox, LANE_SLOW, 60},
};

/* Only a change is logged, since a load balancer may ask every second. */
static void set_result(struct health *health, size_t id, const struct error *err)
{
    struct check *check = &health->checks[id];
    if (err && !check->is_failing)
        log_failure(LOG_ERROR, err, "the health check of the %s fails", check_names[id]);
    else if (!err && check->is_failing)
        log_info("the health check of the %s passes again", check_names[id]);
    check->has_result = true;
    check->is_failing = err != NULL;
    metric_set(&failing, check->is_failing, check_names[id]);
}

static void start_check(struct health *health, size_t id)
{
    struct check *check = &health->checks[id];
    check->started_at = clock_steady();
    if (!kinds[id].work) {
        check->request = actor_ask(&health->actor, health->scheduler, &scheduler_check, NULL);
        return;
    }
    struct config_snapshot **body = NEW(struct config_snapshot *);
    *body = config_snapshot_retain(health->config_snapshot);
    check->request = actor_work(&health->actor, kinds[id].lane, &probe_topic, body, kinds[id].work);
}

static void start_due_checks(struct health *health)
{
    for (size_t id = 0; id < CHECK_COUNT; id++)
        if (!health->checks[id].request && clock_steady() >= health->checks[id].due)
            start_check(health, id);
}

static void fail_overdue_checks(struct health *health)
{
    for (size_t id = 0; id < CHECK_COUNT; id++) {
        const struct check *check = &health->checks[id];
        struct error err;
        if (!check->request || clock_steady() < check->started_at + kinds[id].timeout_s)
            continue;
        error_fill(&err, ERR_UNAVAILABLE, NULL, "it has not answered for %g s",
                   kinds[id].timeout_s);
        set_result(health, id, &err);
    }
}

static void set_unfit(struct health *health, bool is_unfit)
{
    if (is_unfit == health->is_unfit)
        return;
    health->is_unfit = is_unfit;
    actor_tell(&health->actor, health->scheduler, is_unfit ? &scheduler_unfit : &scheduler_fit,
               NULL);
    if (is_unfit)
        actor_timer(&health->actor, &retry_timer, RETRY_S);
}

/* A check that has never had a result is always awaited, unless another has failed. */
static void answer_if_known(struct health *health)
{
    bool is_failing = false, is_awaited = false, lacks_result = false;
    struct error err;
    fail_overdue_checks(health);
    for (const struct check *at = health->checks; at < health->checks + CHECK_COUNT; at++) {
        is_failing |= at->is_failing;
        lacks_result |= !at->has_result;
        is_awaited |= at->request && clock_steady() < at->started_at + MAX_WAIT_S;
    }
    set_unfit(health, is_failing);
    if (health->waiting_count && (is_awaited || (lacks_result && !is_failing))) {
        actor_timer(&health->actor, &wait_timer, MAX_WAIT_S / 10);
        return;
    }
    error_fill(&err, ERR_UNAVAILABLE, "Its log has the cause.", "this server cannot run jobs");
    while (health->waiting_count)
        actor_reply(health->waiting[--health->waiting_count], is_failing ? &err : NULL);
}

static void on_checked(void *self, struct message *reply)
{
    struct health *health = self;
    size_t id = 0;
    while (health->checks[id].request != reply->id)
        id++;
    bool lasts = id == CHECK_SANDBOX && !reply->err;
    health->checks[id].request = 0;
    health->checks[id].due = clock_steady() + (lasts ? SANDBOX_INTERVAL_S : INTERVAL_S);
    set_result(health, id, reply->err);
    answer_if_known(health);
}

static void on_refresh(void *self, struct message *message)
{
    (void)message;
    start_due_checks(self);
    answer_if_known(self);
}

static void on_request(void *self, struct message *request)
{
    struct health *health = self;
    *PUSH(health->waiting, health->waiting_count) = request;
    on_refresh(health, request);
}

static void on_wait_timer(void *self, struct message *tick)
{
    (void)tick;
    answer_if_known(self);
}

static void on_retry_timer(void *self, struct message *tick)
{
    struct health *health = self;
    if (!health->is_unfit)
        return;
    actor_timer(&health->actor, &retry_timer, RETRY_S);
    on_refresh(health, tick);
}

static void on_config_snapshot(void *self, struct message *note)
{
    struct health *health = self;
    config_snapshot_drop(health->config_snapshot);
    health->config_snapshot =
        config_snapshot_retain(((struct config_snapshot_note *)note->body)->config_snapshot);
    health->checks[CHECK_SANDBOX].due = 0;
}

static void release(void *self)
{
    struct health *health = self;
    free(health->waiting);
    config_snapshot_drop(health->config_snapshot);
}

actor_id health_spawn(struct actor *parent, struct config_snapshot *config_snapshot,
                      actor_id scheduler)
{
    static const struct route routes[] = {
        {MESSAGE_REQUEST, &request_work, on_request},
        {MESSAGE_NOTE, &health_refresh, on_refresh},
        {MESSAGE_REPLY, &probe_topic, on_checked},
        {MESSAGE_REPLY, &scheduler_check, on_checked},
        {MESSAGE_TIMER, &wait_timer, on_wait_timer},
        {MESSAGE_TIMER, &retry_timer, on_retry_timer},
        {MESSAGE_NOTE, &config_snapshot_topic, on_config_snapshot},
        {0}};
    static const struct actor_kind kind = {"health", sizeof(struct health), routes, release};
    struct health *health = actor_spawn(&kind, parent);
    health->config_snapshot = config_snapshot_retain(config_snapshot);
    health->scheduler = scheduler;
    return health->actor.id;
}
