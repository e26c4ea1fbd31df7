#include "actors/scheduler/webhook_sender.h"

#include "actors/publish/webhook_outbox.h"

#define LOOK_S 0.5

struct webhook_sender {
    struct actor actor;
    struct config_snapshot *config_snapshot;
    struct map busy; /* webhooks, by name */
};

static const struct topic look = {"look", NULL};

static void on_look(void *self, struct message *tick)
{
    (void)tick;
    struct webhook_sender *c = self;
    const cJSON *webhooks = json_get(c->config_snapshot->config.root, "webhooks"), *webhook;
    cJSON_ArrayForEach(webhook, webhooks) {
        if (map_get(&c->busy, webhook->string))
            continue;
        map_add(&c->busy, webhook->string);
        actor_work(&c->actor, LANE_SLOW, &webhook_outbox_topic,
                   webhook_outbox_new(c->config_snapshot->services.store, webhook, false),
                   webhook_outbox_work);
    }
    actor_timer(&c->actor, &look, webhooks ? LOOK_S : -1);
}

static void on_round(void *self, struct message *reply)
{
    map_remove(&((struct webhook_sender *)self)->busy,
               ((struct webhook_outbox *)reply->body)->name);
}

static void on_config_snapshot(void *self, struct message *note)
{
    struct webhook_sender *c = self;
    config_snapshot_drop(c->config_snapshot);
    c->config_snapshot =
        config_snapshot_retain(((struct config_snapshot_note *)note->body)->config_snapshot);
    on_look(c, note);
}

static void release(void *self)
{
    struct webhook_sender *c = self;
    map_release(&c->busy, NULL);
    config_snapshot_drop(c->config_snapshot);
}

actor_id webhook_sender_spawn(struct actor *parent, struct config_snapshot *config_snapshot)
{
    static const struct route routes[] = {
        {MESSAGE_TIMER, &look, on_look},
        {MESSAGE_REPLY, &webhook_outbox_topic, on_round},
        {MESSAGE_NOTE, &config_snapshot_topic, on_config_snapshot},
        {0}};
    static const struct actor_kind kind = {"courier", sizeof(struct webhook_sender), routes,
                                           release};
    struct webhook_sender *c = actor_spawn(&kind, parent);
    c->config_snapshot = config_snapshot_retain(config_snapshot);
    actor_timer(&c->actor, &look, 0);
    return c->actor.id;
}
