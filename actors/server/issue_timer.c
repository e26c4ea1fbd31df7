#include "actors/server/issue_timer.h"

#include "actors/scheduler/cluster.h"
#include "actors/scheduler/scheduler.h"
#include "actors/service/issues/issues.h"
#include "base/log.h"
#include "config/issue_hooks.h"

/* It polls, since other servers and the jobs' logs also make watches due. */
#define POLL_INTERVAL_S 0.2
#define RETRY_INTERVAL_S 5
#define MAX_PASSES 4  /* at once */
#define MAX_LISTED 32 /* for each hook; some may be with other servers */

struct issue_timer {
    struct actor actor;
    struct config_snapshot *config_snapshot;
    actor_id scheduler;
    struct watch_keys due;
    size_t next;        /* the first of `due` that has not been started */
    struct map running; /* the names of watches */
    bool is_config_new;
    bool is_listing;
};

struct listing {
    struct config_snapshot *config_snapshot;
    bool is_config_new; /* cleared once it is loaded */
    struct watch_keys due;
};

struct reconciliation {
    struct config_snapshot *config_snapshot;
    struct issue_work work;
};

static void listing_release(void *body)
{
    struct listing *listing = body;
    config_snapshot_drop(listing->config_snapshot);
    watch_keys_release(&listing->due);
}

static void reconciliation_release(void *body)
{
    struct reconciliation *reconciliation = body;
    config_snapshot_drop(reconciliation->config_snapshot);
    watch_key_release(&reconciliation->work.key);
}

/* It names the timer, and the work that the timer starts. */
static const struct topic listing_topic = {"poll watches", listing_release};
static const struct topic pass_topic = {"reconcile watch", reconciliation_release};

static int list_due(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    struct listing *listing = body;
    struct store *store = listing->config_snapshot->services.store;
    const struct config *config = &listing->config_snapshot->config;
    const cJSON *hook;
    if (listing->is_config_new && issues_load(store, config, err) < 0)
        return -1;
    listing->is_config_new = false;
    cJSON_ArrayForEach(hook, json_get(config->root, "hooks"))
        if (hook_follows_issues(hook) &&
            watches_list_due(store, hook->string, MAX_LISTED, &listing->due, err) < 0)
            return -1;
    return 0;
}

static int reconcile(void *body, const atomic_bool *cancelled, struct error *err)
{
    return issues_reconcile(&((struct reconciliation *)body)->work, cancelled, err);
}

static void start_pass(struct issue_timer *timer, const struct watch_key *key)
{
    struct reconciliation *body = NEW(struct reconciliation);
    body->config_snapshot = config_snapshot_retain(timer->config_snapshot);
    body->work = (struct issue_work){.store = timer->config_snapshot->services.store,
                                     .config = &timer->config_snapshot->config,
                                     .key = watch_key_copy(key)};
    actor_work(&timer->actor, LANE_SLOW, &pass_topic, body, reconcile);
}

static void start_passes(struct issue_timer *timer)
{
    while (timer->running.count < MAX_PASSES && timer->next < timer->due.count) {
        const struct watch_key *key = &timer->due.items[timer->next++];
        const cJSON *hook = config_entry(&timer->config_snapshot->config, "hooks", key->hook);
        char *name = watch_name(key);
        if (hook_follows_issues(hook) && !map_get(&timer->running, name)) {
            map_put(&timer->running, name, timer);
            start_pass(timer, key);
        }
        free(name);
    }
}

static bool has_hooks(const struct issue_timer *timer)
{
    const cJSON *hook;
    cJSON_ArrayForEach(hook, json_get(timer->config_snapshot->config.root, "hooks"))
        if (hook_follows_issues(hook))
            return true;
    return false;
}

static void on_poll(void *self, struct message *tick)
{
    (void)tick;
    struct issue_timer *timer = self;
    if (timer->is_listing || !has_hooks(timer))
        return;
    /* The last list is finished first, so that one hook's watches cannot starve another's. */
    if (timer->next < timer->due.count) {
        actor_timer(&timer->actor, &listing_topic, POLL_INTERVAL_S);
        return;
    }
    struct listing *listing = NEW(struct listing);
    listing->config_snapshot = config_snapshot_retain(timer->config_snapshot);
    listing->is_config_new = timer->is_config_new;
    timer->is_config_new = false;
    timer->is_listing = true;
    actor_work(&timer->actor, LANE_SLOW, &listing_topic, listing, list_due);
}

static void on_listing(void *self, struct message *reply)
{
    struct issue_timer *timer = self;
    struct listing *listing = reply->body;
    if (reply->err)
        log_failure(LOG_WARN, reply->err, "cannot find the issues that are due");
    watch_keys_release(&timer->due);
    timer->due = listing->due;
    listing->due = (struct watch_keys){0};
    timer->next = 0;
    timer->is_config_new |= listing->is_config_new;
    timer->is_listing = false;
    start_passes(timer);
    actor_timer(&timer->actor, &listing_topic, reply->err ? RETRY_INTERVAL_S : POLL_INTERVAL_S);
}

static void on_pass(void *self, struct message *reply)
{
    struct issue_timer *timer = self;
    const struct issue_work *work = &((struct reconciliation *)reply->body)->work;
    char *name = watch_name(&work->key);
    if (reply->err)
        log_failure(LOG_WARN, reply->err, "the hook %s waits for the next try", name);
    if (work->wakes_jobs) {
        actor_tell(&timer->actor, timer->scheduler, &scheduler_wake, NULL);
        cluster_wake(work->store);
    }
    map_remove(&timer->running, name);
    free(name);
    start_passes(timer);
}

static void on_config_snapshot(void *self, struct message *note)
{
    struct issue_timer *timer = self;
    config_snapshot_drop(timer->config_snapshot);
    timer->config_snapshot =
        config_snapshot_retain(((struct config_snapshot_note *)note->body)->config_snapshot);
    timer->is_config_new = true;
    on_poll(timer, note);
}

static void release(void *self)
{
    struct issue_timer *timer = self;
    config_snapshot_drop(timer->config_snapshot);
    watch_keys_release(&timer->due);
    map_release(&timer->running, NULL);
}

actor_id issue_timer_spawn(struct actor *parent, struct config_snapshot *config_snapshot,
                           actor_id scheduler)
{
    static const struct route routes[] = {
        {MESSAGE_TIMER, &listing_topic, on_poll},
        {MESSAGE_REPLY, &listing_topic, on_listing},
        {MESSAGE_REPLY, &pass_topic, on_pass},
        {MESSAGE_NOTE, &config_snapshot_topic, on_config_snapshot},
        {0}};
    static const struct actor_kind kind = {"issue timer", sizeof(struct issue_timer), routes,
                                           release};
    struct issue_timer *timer = actor_spawn(&kind, parent);
    timer->config_snapshot = config_snapshot_retain(config_snapshot);
    timer->scheduler = scheduler;
    timer->is_config_new = true;
    actor_timer(&timer->actor, &listing_topic, 0);
    return timer->actor.id;
}
