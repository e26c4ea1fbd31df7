#include "actors/scheduler/scheduler.h"

#include "actors/scheduler/webhook_sender.h"

struct running {
    actor_id job;
    struct message *request;
};

struct scheduler {
    struct actor actor;
    const struct services *services;
    size_t slots;
    struct message **queue;
    size_t queued;
    struct running *running;
    size_t running_count;
    struct list models_down;
    bool stopping;
};

static void start(struct scheduler *scheduler, struct message *request)
{
    const struct job_request *order = request->body;
    if (scheduler->stopping) {
        actor_reply(request,
                    &(struct error){.kind = ERR_CANCELLED, .cause = "stopped before it began"});
    } else if (list_has(&scheduler->models_down, json_string(order->spec, "model", ""))) {
        actor_reply(request,
                    &(struct error){.kind = ERR_UNAVAILABLE, .cause = "its model is unavailable"});
    } else {
        actor_id job = job_spawn(&scheduler->actor, scheduler->services);
        *PUSH(scheduler->running, scheduler->running_count) = (struct running){job, request};
        actor_ask(&scheduler->actor, job, &job_run, request->body);
        request->body = NULL;
    }
}

static void fill_slots(struct scheduler *scheduler)
{
    size_t taken = 0;
    while (taken < scheduler->queued &&
           (scheduler->stopping || scheduler->running_count < scheduler->slots))
        start(scheduler, scheduler->queue[taken++]);
    scheduler->queued -= taken;
    if (taken)
        memmove(scheduler->queue, scheduler->queue + taken,
                scheduler->queued * sizeof(struct message *));
}

static void on_run(void *self, struct message *request)
{
    struct scheduler *scheduler = self;
    *PUSH(scheduler->queue, scheduler->queued) = request;
    fill_slots(scheduler);
}

static void on_job_done(void *self, struct message *reply)
{
    struct scheduler *scheduler = self;
    const struct job_request *order = reply->body;
    size_t at = 0;
    while (scheduler->running[at].job != reply->from)
        at++;
    struct message *request = scheduler->running[at].request;
    scheduler->running[at] = scheduler->running[--scheduler->running_count];
    if (order->outage)
        list_add_once(&scheduler->models_down, order->outage);
    request->body = reply->body;
    reply->body = NULL;
    webhook_deliver_then_reply(&scheduler->actor, scheduler->services, request, reply->err);
    fill_slots(scheduler);
}

static void on_stop(void *self, struct message *note)
{
    struct scheduler *scheduler = self;
    scheduler->stopping = true;
    for (size_t i = 0; i < scheduler->running_count; i++) {
        struct job_stop *stop = NEW(struct job_stop);
        *stop = *(struct job_stop *)note->body;
        actor_tell(&scheduler->actor, scheduler->running[i].job, &job_stop, stop);
    }
    fill_slots(scheduler);
}

static void release(void *self)
{
    struct scheduler *scheduler = self;
    free(scheduler->queue);
    free(scheduler->running);
    list_release(&scheduler->models_down);
}

actor_id scheduler_spawn(struct actor *parent, const struct services *services, size_t slots)
{
    static const struct route routes[] = {{MESSAGE_REQUEST, &job_run, on_run},
                                          {MESSAGE_REPLY, &job_run, on_job_done},
                                          {MESSAGE_NOTE, &job_stop, on_stop},
                                          {0}};
    static const struct actor_kind kind = {"scheduler", sizeof(struct scheduler), routes, release};
    struct scheduler *scheduler = actor_spawn(&kind, parent);
    scheduler->services = services;
    scheduler->slots = slots;
    return scheduler->actor.id;
}
