#include "actors/server/schedule_timer.h"

#include "actors/scheduler/cluster.h"
#include "actors/scheduler/scheduler.h"
#include "actors/service/schedules/firing.h"
#include "base/log.h"

/* It polls, since other servers add schedules, and the wall clock can jump. */
#define POLL_INTERVAL_S 0.5
#define RETRY_INTERVAL_S 5

struct schedule_timer {
    struct actor actor;
    struct config_snapshot *config_snapshot;
    actor_id scheduler;
    bool is_config_new; /* the stored schedules do not follow it yet */
    bool is_working;
};

struct round {
    struct config_snapshot *config_snapshot;
    bool is_config_new; /* cleared once it is loaded */
    size_t fired;
};

static void round_release(void *round)
{
    config_snapshot_drop(((struct round *)round)->config_snapshot);
}

/* It names the timer, and the work that the timer starts. */
static const struct topic round_topic = {"poll schedules", round_release};

static int run_round(void *body, const atomic_bool *cancelled, struct error *err)
{
    struct round *round = body;
    struct store *store = round->config_snapshot->services.store;
    const struct config *config = &round->config_snapshot->config;
    if (schedules_load(store, config, round->is_config_new, err) < 0)
        return -1;
    round->is_config_new = false;
    return schedules_fire_due(store, config, cancelled, &round->fired, err);
}

static void on_poll(void *self, struct message *tick)
{
    (void)tick;
    struct schedule_timer *timer = self;
    if (timer->is_working)
        return;
    struct round *round = NEW(struct round);
    round->config_snapshot = config_snapshot_retain(timer->config_snapshot);
    round->is_config_new = timer->is_config_new;
    timer->is_config_new = false;
    timer->is_working = true;
    actor_work(&timer->actor, LANE_SLOW, &round_topic, round, run_round);
}

static void on_round(void *self, struct message *reply)
{
    struct schedule_timer *timer = self;
    const struct round *round = reply->body;
    double wait_s = reply->err ? RETRY_INTERVAL_S : POLL_INTERVAL_S;
    if (reply->err)
        log_failure(LOG_WARN, reply->err, "a schedule that is due waits for the next try");
    if (round->fired) {
        actor_tell(&timer->actor, timer->scheduler, &scheduler_wake, NULL);
        cluster_wake(round->config_snapshot->services.store);
    }
    if (round->fired || timer->is_config_new)
        wait_s = 0;
    timer->is_config_new |= round->is_config_new;
    timer->is_working = false;
    actor_timer(&timer->actor, &round_topic, wait_s);
}

static void on_config_snapshot(void *self, struct message *note)
{
    struct schedule_timer *timer = self;
    config_snapshot_drop(timer->config_snapshot);
    timer->config_snapshot =
        config_snapshot_retain(((struct config_snapshot_note *)note->body)->config_snapshot);
    timer->is_config_new = true;
    on_poll(timer, note);
}

static void release(void *self)
{
    config_snapshot_drop(((struct schedule_timer *)self)->config_snapshot);
}

actor_id schedule_timer_spawn(struct actor *parent, struct config_snapshot *config_snapshot,
                              actor_id scheduler)
{
    static const struct route routes[] = {
        {MESSAGE_TIMER, &round_topic, on_poll},
        {MESSAGE_REPLY, &round_topic, on_round},
        {MESSAGE_NOTE, &config_snapshot_topic, on_config_snapshot},
        {0}};
    static const struct actor_kind kind = {"schedule timer", sizeof(struct schedule_timer), routes,
                                           release};
    struct schedule_timer *timer = actor_spawn(&kind, parent);
    timer->config_snapshot = config_snapshot_retain(config_snapshot);
    timer->scheduler = scheduler;
    timer->is_config_new = true;
    actor_timer(&timer->actor, &round_topic, 0);
    return timer->actor.id;
}
