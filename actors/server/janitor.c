#include "actors/server/janitor.h"

#include <stdio.h>

#include "actors/job/removal.h"

#define PAUSE_LEAST_S 1.0
#define PAUSE_MOST_S 3600.0

struct janitor {
    struct actor actor;
    struct generation *generation;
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
    struct janitor *j = self;
    double age_s = removal_age_s(j->generation->config.root);
    j->is_stale = j->is_busy;
    if (j->is_busy || !age_s)
        return;
    struct expiry *expiry = NEW(struct expiry);
    *expiry = (struct expiry){.store = j->generation->services.store, .age_s = age_s};
    j->is_busy = true;
    actor_work(&j->actor, LANE_SLOW, &expiring, expiry, expire);
}

static void on_round(void *self, struct message *reply)
{
    struct janitor *j = self;
    double pause_s = MAX(PAUSE_LEAST_S, ((struct expiry *)reply->body)->age_s / 10);
    j->is_busy = false;
    actor_timer(&j->actor, &look, j->is_stale ? 0 : MIN(pause_s, PAUSE_MOST_S));
}

static void on_generation(void *self, struct message *note)
{
    struct janitor *j = self;
    generation_drop(j->generation);
    j->generation = generation_retain(((struct generation_note *)note->body)->generation);
    on_look(j, note);
}

static void release(void *self)
{
    generation_drop(((struct janitor *)self)->generation);
}

actor_id janitor_spawn(struct actor *parent, struct generation *generation)
{
    static const struct route routes[] = {{MESSAGE_TIMER, &look, on_look},
                                          {MESSAGE_REPLY, &expiring, on_round},
                                          {MESSAGE_NOTE, &generation_topic, on_generation},
                                          {0}};
    static const struct actor_kind kind = {"janitor", sizeof(struct janitor), routes, release};
    struct janitor *j = actor_spawn(&kind, parent);
    j->generation = generation_retain(generation);
    actor_timer(&j->actor, &look, 0);
    return j->actor.id;
}
