#include "actors/server/courier.h"

#include "actors/publish/notify.h"

#define LOOK_S 0.5

struct courier {
    struct actor actor;
    struct generation *generation;
    struct map busy; /* webhooks, by name */
};

static const struct topic look = {"look", NULL};

static void on_look(void *self, struct message *tick)
{
    (void)tick;
    struct courier *c = self;
    const cJSON *webhooks = json_get(c->generation->config.root, "webhooks"), *webhook;
    cJSON_ArrayForEach(webhook, webhooks) {
        if (map_get(&c->busy, webhook->string))
            continue;
        map_add(&c->busy, webhook->string);
        actor_work(&c->actor, LANE_SLOW, &notify_topic,
                   notify_round_new(c->generation->services.store, webhook, false), notify_work);
    }
    actor_timer(&c->actor, &look, webhooks ? LOOK_S : -1);
}

static void on_round(void *self, struct message *reply)
{
    map_remove(&((struct courier *)self)->busy, ((struct notify_round *)reply->body)->name);
}

static void on_generation(void *self, struct message *note)
{
    struct courier *c = self;
    generation_drop(c->generation);
    c->generation = generation_retain(((struct generation_note *)note->body)->generation);
    on_look(c, note);
}

static void release(void *self)
{
    struct courier *c = self;
    map_release(&c->busy, NULL);
    generation_drop(c->generation);
}

actor_id courier_spawn(struct actor *parent, struct generation *generation)
{
    static const struct route routes[] = {{MESSAGE_TIMER, &look, on_look},
                                          {MESSAGE_REPLY, &notify_topic, on_round},
                                          {MESSAGE_NOTE, &generation_topic, on_generation},
                                          {0}};
    static const struct actor_kind kind = {"courier", sizeof(struct courier), routes, release};
    struct courier *c = actor_spawn(&kind, parent);
    c->generation = generation_retain(generation);
    actor_timer(&c->actor, &look, 0);
    return c->actor.id;
}
