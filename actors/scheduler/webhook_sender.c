#include "actors/scheduler/webhook_sender.h"

#include "actors/publish/webhook_outbox.h"
#include "base/log.h"

#define POLL_INTERVAL_S 0.5

struct webhook_sender {
    struct actor actor;
    struct config_snapshot *config_snapshot;
    struct map busy; /* the names of the webhooks whose calls a worker is making */
};

static const struct topic poll_timer = {"poll", NULL};

static void on_poll(void *self, struct message *tick)
{
    (void)tick;
    struct webhook_sender *sender = self;
    const cJSON *webhooks = json_get(sender->config_snapshot->config.root, "webhooks"), *webhook;
    cJSON_ArrayForEach(webhook, webhooks) {
        if (map_get(&sender->busy, webhook->string))
            continue;
        map_add(&sender->busy, webhook->string);
        actor_work(&sender->actor, LANE_SLOW, &webhook_outbox_topic,
                   webhook_outbox_new(sender->config_snapshot->services.store,
                                      &sender->config_snapshot->config, webhook, false),
                   webhook_outbox_work);
    }
    actor_timer(&sender->actor, &poll_timer, webhooks ? POLL_INTERVAL_S : -1);
}

static void log_round(const struct message *reply)
{
    if (reply->err)
        log_failure(LOG_WARN, reply->err, "cannot deliver the calls of the webhook \"%s\"",
                    ((struct webhook_outbox *)reply->body)->name);
}

static void on_round(void *self, struct message *reply)
{
    log_round(reply);
    map_remove(&((struct webhook_sender *)self)->busy,
               ((struct webhook_outbox *)reply->body)->name);
}

static void on_config_snapshot(void *self, struct message *note)
{
    struct webhook_sender *sender = self;
    config_snapshot_drop(sender->config_snapshot);
    sender->config_snapshot =
        config_snapshot_retain(((struct config_snapshot_note *)note->body)->config_snapshot);
    on_poll(sender, note);
}

static void release(void *self)
{
    struct webhook_sender *sender = self;
    map_release(&sender->busy, NULL);
    config_snapshot_drop(sender->config_snapshot);
}

actor_id webhook_sender_spawn(struct actor *parent, struct config_snapshot *config_snapshot)
{
    static const struct route routes[] = {
        {MESSAGE_TIMER, &poll_timer, on_poll},
        {MESSAGE_REPLY, &webhook_outbox_topic, on_round},
        {MESSAGE_NOTE, &config_snapshot_topic, on_config_snapshot},
        {0}};
    static const struct actor_kind kind = {"webhook sender", sizeof(struct webhook_sender), routes,
                                           release};
    struct webhook_sender *sender = actor_spawn(&kind, parent);
    sender->config_snapshot = config_snapshot_retain(config_snapshot);
    actor_timer(&sender->actor, &poll_timer, 0);
    return sender->actor.id;
}

/* The calls of one job that a command has run. */
struct delivery {
    struct actor actor;
    struct message *request;
    struct error err; /* the job's; its kind is ERR_NONE if there was none */
    size_t rounds_left;
};

static void on_delivered(void *self, struct message *reply)
{
    struct delivery *delivery = self;
    log_round(reply);
    if (--delivery->rounds_left)
        return;
    actor_reply(delivery->request, delivery->err.kind == ERR_NONE ? NULL : &delivery->err);
    actor_stop(delivery->actor.id);
}

void webhook_deliver_then_reply(struct actor *parent, const struct services *services,
                                struct message *request, const struct error *err)
{
    static const struct route routes[] = {{MESSAGE_REPLY, &webhook_outbox_topic, on_delivered},
                                          {0}};
    static const struct actor_kind kind = {"webhook delivery", sizeof(struct delivery), routes,
                                           NULL};
    const struct list *names = &((struct job_request *)request->body)->webhooks;
    if (!names->count) {
        actor_reply(request, err);
        return;
    }
    struct delivery *delivery = actor_spawn(&kind, parent);
    delivery->request = request;
    delivery->rounds_left = names->count;
    if (err)
        delivery->err = *err;
    for (size_t i = 0; i < names->count; i++) {
        const cJSON *webhook = config_entry(services->config, "webhooks", names->items[i]);
        actor_work(&delivery->actor, LANE_SLOW, &webhook_outbox_topic,
                   webhook_outbox_new(services->store, services->config, webhook, true),
                   webhook_outbox_work);
    }
}
