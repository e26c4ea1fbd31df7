#include "actors/scheduler/retention.h"

#include <stdio.h>

#include "actors/scheduler/remove_job.h"

#define MIN_PAUSE_S 1.0
#define MAX_PAUSE_S 3600.0

struct retention {
    struct actor actor;
    struct config_snapshot *config_snapshot;
    bool is_busy, is_stale; /* stale: the config has changed since the round began */
};

static const struct topic look = {"look", NULL}, expiring = {"expire", NULL};

static int expire(void *expiry, const atomic_bool *cancelled, struct error *err)
{
    int result = removal_expire(expiry, cancelled, err);
    /* Here, since stderr may block. */
    if (result < 0)
        fprintf(stderr, "reins: old jobs are kept until the next try: %s\n", err->cause);
    return result;
}

static void on_look(void *self, struct message *tick)
{
    (void)tick;
    struct retention *j = self;
    double age_s = removal_age_s(j->config_snapshot->config.root);
    j->is_stale = j->is_busy;
    if (j->is_busy || !age_s)
        return;
    struct expiry *expiry = NEW(struct expiry);
    *expiry = (struct expiry){.store = j->config_snapshot->services.store, .age_s = age_s};
    j->is_busy = true;
    actor_work(&j->actor, LANE_SLOW, &expiring, expiry, expire);
}

static void on_round(void *self, struct message *reply)
{
    struct retention *j = self;
    double pause_s = MAX(MIN_PAUSE_S, ((struct expiry *)reply->body)->age_s / 10);
    j->is_busy = false;
    actor_timer(&j->actor, &look, j->is_stale ? 0 : MIN(pause_s, MAX_PAUSE_S));
}

static void on_config_snapshot(void *self, struct message *note)
{
    struct retention *j = self;
    config_snapshot_drop(j->config_snapshot);
    j->config_snapshot =
        config_snapshot_retain(((struct config_snapshot_note *)note->body)->config_snapshot);
    on_look(j, note);
}

static void release(void *self)
{
    config_snapshot_drop(((struct retention *)self)->config_snapshot);
}

actor_id retention_spawn(struct actor *parent, struct config_snapshot *config_snapshot)
{
    static const struct route routes[] = {
        {MESSAGE_TIMER, &look, on_look},
        {MESSAGE_REPLY, &expiring, on_round},
        {MESSAGE_NOTE, &config_snapshot_topic, on_config_snapshot},
        {0}};
    static const struct actor_kind kind = {"janitor", sizeof(struct retention), routes, release};
    struct retention *j = actor_spawn(&kind, parent);
    j->config_snapshot = config_snapshot_retain(config_snapshot);
    actor_timer(&j->actor, &look, 0);
    return j->actor.id;
}
