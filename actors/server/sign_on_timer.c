#include "actors/server/sign_on_timer.h"

#include "actors/service/sign_on/recheck.h"
#include "base/log.h"
#include "config/oidc.h"

#define MAX_CHECKS 8
#define POLL_INTERVAL_S 1
/* Without a provider it only ends the access of those who signed in through an earlier one. */
#define IDLE_INTERVAL_S 60

struct sign_on_timer {
    struct actor actor;
    struct config_snapshot *config_snapshot;
    size_t checks; /* that are running */
};

struct check_work {
    struct config_snapshot *config_snapshot;
    bool found_one;
};

static void release_work(void *work)
{
    config_snapshot_drop(((struct check_work *)work)->config_snapshot);
}

/* It names the timer, and the work that the timer starts. */
static const struct topic check_topic = {"poll identities", release_work};

static int run_check(void *body, const atomic_bool *cancelled, struct error *err)
{
    struct check_work *work = body;
    int result = recheck_next(work->config_snapshot->services.store, &work->config_snapshot->config,
                              cancelled, err);
    work->found_one = result > 0;
    return result < 0 ? -1 : 0;
}

static void start_check(struct sign_on_timer *timer)
{
    if (timer->checks == MAX_CHECKS)
        return;
    struct check_work *work = NEW(struct check_work);
    work->config_snapshot = config_snapshot_retain(timer->config_snapshot);
    timer->checks++;
    actor_work(&timer->actor, LANE_SLOW, &check_topic, work, run_check);
}

static void on_poll(void *self, struct message *tick)
{
    (void)tick;
    struct sign_on_timer *timer = self;
    struct oidc_config oidc;
    bool has_provider = oidc_config_read(&oidc, &timer->config_snapshot->config);
    start_check(timer);
    actor_timer(&timer->actor, &check_topic,
                has_provider ? MIN(POLL_INTERVAL_S, oidc.recheck_s) : IDLE_INTERVAL_S);
}

/* While there is a backlog, each finished check starts two more. */
static void on_checked(void *self, struct message *reply)
{
    struct sign_on_timer *timer = self;
    timer->checks--;
    if (reply->err)
        log_failure(LOG_WARN, reply->err, "a person's check waits for the next try");
    if (((struct check_work *)reply->body)->found_one) {
        start_check(timer);
        start_check(timer);
    }
}

static void on_config_snapshot(void *self, struct message *note)
{
    struct sign_on_timer *timer = self;
    config_snapshot_drop(timer->config_snapshot);
    timer->config_snapshot =
        config_snapshot_retain(((struct config_snapshot_note *)note->body)->config_snapshot);
    on_poll(timer, note);
}

static void release(void *self)
{
    config_snapshot_drop(((struct sign_on_timer *)self)->config_snapshot);
}

actor_id sign_on_timer_spawn(struct actor *parent, struct config_snapshot *config_snapshot)
{
    static const struct route routes[] = {
        {MESSAGE_TIMER, &check_topic, on_poll},
        {MESSAGE_REPLY, &check_topic, on_checked},
        {MESSAGE_NOTE, &config_snapshot_topic, on_config_snapshot},
        {0}};
    static const struct actor_kind kind = {"sign-on timer", sizeof(struct sign_on_timer), routes,
                                           release};
    struct sign_on_timer *timer = actor_spawn(&kind, parent);
    struct oidc_config oidc;
    if (oidc_config_read(&oidc, &config_snapshot->config) && oidc_config_admits_all(&oidc))
        log_warn("everybody with an account at %s may sign in", oidc.issuer);
    timer->config_snapshot = config_snapshot_retain(config_snapshot);
    actor_timer(&timer->actor, &check_topic, 0);
    return timer->actor.id;
}
