#include "actors/runtime/actor.h"

#include <assert.h>

#include "actors/runtime/workers.h"
#include "base/map.h"

/* After this many messages, sockets and timers have their turn. */
#define ROUND_MOST 512

static struct {
    struct ev_loop *loop;
    struct map actors, requests; /* by id; a request is here until it is answered */
    struct actor *first_ready, *last_ready;
    struct actor **stopped; /* released between messages, never under a running route */
    size_t stopped_count, at_work;
    uint64_t last_id;
} runtime;

struct actor_key actor_key(uint64_t id)
{
    struct actor_key key = {0};
    for (size_t i = id ? (size_t)(67 - __builtin_clzll(id)) / 4 : 1; i--; id >>= 4)
        key.text[i] = "0123456789abcdef"[id & 15];
    return key;
}

static struct actor *find_actor(actor_id id)
{
    return map_get(&runtime.actors, actor_key(id).text);
}

void message_free(struct message *message)
{
    if (message->body && message->topic->release)
        message->topic->release(message->body);
    free(message->body);
    free(message->err);
    free(message);
}

static void count_open(const struct message *request, int step)
{
    struct actor *parties[] = {find_actor(request->from), find_actor(request->to)};
    for (size_t i = 0; i < COUNT(parties); i++)
        if (parties[i])
            parties[i]->open_requests += (size_t)step;
}

static bool is_full(const struct actor *actor)
{
    return actor->waiting >= MAX(MAILBOX_MOST, 2 * runtime.actors.count);
}

static struct message *message_new(enum message_kind kind, actor_id from, actor_id to,
                                   const struct topic *topic, void *body)
{
    struct message *message = NEW(struct message);
    *message = (struct message){.kind = kind,
                                .topic = topic,
                                .body = body,
                                .from = from,
                                .to = to,
                                .id = ++runtime.last_id};
    if (kind == MESSAGE_REQUEST) {
        map_put(&runtime.requests, actor_key(message->id).text, message);
        count_open(message, 1);
    }
    return message;
}

static void make_ready(struct actor *actor)
{
    if (actor->ready || !actor->kind->routes)
        return;
    actor->ready = true;
    actor->next_ready = NULL;
    *(runtime.last_ready ? &runtime.last_ready->next_ready : &runtime.first_ready) = actor;
    runtime.last_ready = actor;
}

static void push(struct actor *actor, struct message *message)
{
    message->next = NULL;
    *(actor->last ? &actor->last->next : &actor->first) = message;
    actor->last = message;
    actor->waiting++;
    make_ready(actor);
}

static struct message *pop(struct actor *actor)
{
    struct message *message = actor->first;
    if (message && !(actor->first = message->next))
        actor->last = NULL;
    actor->waiting -= message != NULL;
    return message;
}

static void answer(struct message *request)
{
    struct actor *asker = find_actor(request->from);
    map_remove(&runtime.requests, actor_key(request->id).text);
    count_open(request, -1);
    request->kind = MESSAGE_REPLY;
    request->from = request->to;
    /* A reply is never refused: the asker bounds them, by how much it asks. */
    if (asker)
        push(asker, request);
    else
        message_free(request);
}

void actor_reply(struct message *request, const struct error *err)
{
    assert(request->kind == MESSAGE_REQUEST);
    if (err) {
        request->err = NEW(struct error);
        *request->err = *err;
    }
    answer(request);
}

static void refuse(struct message *request, enum error_kind kind, const char *why)
{
    struct error err;
    error_fill(&err, kind, NULL, "%s: %s", request->topic->name, why);
    actor_reply(request, &err);
}

bool actor_tell(struct actor *self, actor_id to, const struct topic *topic, void *body)
{
    struct message *note = message_new(MESSAGE_NOTE, self->id, to, topic, body);
    struct actor *target = find_actor(to);
    bool fits = target && !is_full(target);
    if (fits)
        push(target, note);
    else
        message_free(note);
    return fits;
}

uint64_t actor_ask(struct actor *self, actor_id to, const struct topic *topic, void *body)
{
    struct message *request = message_new(MESSAGE_REQUEST, self->id, to, topic, body);
    struct actor *target = find_actor(to);
    uint64_t id = request->id;
    if (!target)
        refuse(request, ERR_GONE, "its actor has stopped");
    else if (is_full(target))
        refuse(request, ERR_BUSY, "its actor's mailbox is full");
    else
        push(target, request);
    return id;
}

void actor_serve(struct message *request, enum lane lane, work_function *work)
{
    request->work = work;
    request->held = false;
    runtime.at_work++;
    workers_submit(lane, request);
}

uint64_t actor_work(struct actor *self, enum lane lane, const struct topic *topic, void *body,
                    work_function *work)
{
    struct message *request = message_new(MESSAGE_REQUEST, self->id, 0, topic, body);
    actor_serve(request, lane, work);
    return request->id;
}

static void work_done(struct message *request)
{
    runtime.at_work--;
    answer(request);
}

void actor_cancel(uint64_t id)
{
    struct message *request = map_get(&runtime.requests, actor_key(id).text);
    if (!request || atomic_exchange(&request->cancelled, true) || request->work)
        return;
    struct actor *target = find_actor(request->to);
    struct message *cancel = message_new(MESSAGE_CANCEL, 0, request->to, request->topic, NULL);
    cancel->id = id;
    if (target)
        push(target, cancel);
    else
        message_free(cancel);
}

static bool route(struct actor *actor, enum message_kind kind, struct message *message)
{
    for (const struct route *at = actor->kind->routes; at->kind; at++) {
        if (at->kind == kind && at->topic == message->topic) {
            at->handle(actor, message);
            return true;
        }
    }
    return false;
}

static void deliver(struct actor *actor, struct message *message)
{
    if (message->kind == MESSAGE_REQUEST) {
        message->held = true;
        if (!route(actor, MESSAGE_REQUEST, message))
            refuse(message, ERR_FAILED, "its actor has no route for it");
        return;
    }
    if (message->kind == MESSAGE_CANCEL) {
        struct message *request = map_get(&runtime.requests, actor_key(message->id).text);
        if (request && request->held)
            route(actor, MESSAGE_CANCEL, request);
    } else {
        route(actor, message->kind, message);
    }
    message_free(message);
}

static void on_timer(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop, (void)events;
    struct actor *actor = timer->data;
    struct message tick = {.kind = MESSAGE_TIMER,
                           .topic = actor->timer_topics[timer - actor->timers]};
    /* Not through the mailbox, where a tick could outlive its timer. */
    if (actor->kind->routes)
        route(actor, MESSAGE_TIMER, &tick);
    else
        push(actor, message_new(MESSAGE_TIMER, 0, actor->id, tick.topic, NULL));
}

void actor_timer(struct actor *self, const struct topic *topic, double seconds)
{
    size_t slot = 0;
    while (self->timer_topics[slot] && self->timer_topics[slot] != topic) {
        slot++;
        assert(slot < ACTOR_TIMERS);
    }
    ev_timer *timer = &self->timers[slot];
    self->timer_topics[slot] = topic;
    ev_timer_stop(runtime.loop, timer);
    if (seconds < 0 || self->stopped)
        return;
    ev_now_update(runtime.loop);
    ev_timer_init(timer, on_timer, seconds, 0);
    timer->data = self;
    ev_timer_start(runtime.loop, timer);
}

void *actor_spawn(const struct actor_kind *kind, struct actor *parent)
{
    struct actor *actor = xcalloc(1, kind->size);
    actor->kind = kind;
    actor->id = ++runtime.last_id;
    if (parent) {
        actor->parent = parent->id;
        if ((actor->next_sibling = parent->first_child))
            actor->next_sibling->sibling_link = &actor->next_sibling;
        *(actor->sibling_link = &parent->first_child) = actor;
    }
    map_put(&runtime.actors, actor_key(actor->id).text, actor);
    return actor;
}

bool actor_lives(actor_id id)
{
    return find_actor(id);
}

void actor_stop(actor_id id)
{
    struct actor *actor = find_actor(id);
    if (!actor)
        return;
    while (actor->first_child)
        actor_stop(actor->first_child->id);
    if (actor->sibling_link && (*actor->sibling_link = actor->next_sibling))
        actor->next_sibling->sibling_link = actor->sibling_link;
    map_remove(&runtime.actors, actor_key(id).text);
    actor->stopped = true;
    for (size_t i = 0; i < ACTOR_TIMERS; i++)
        ev_timer_stop(runtime.loop, &actor->timers[i]);
    *PUSH(runtime.stopped, runtime.stopped_count) = actor;
}

static void settle_requests(actor_id id)
{
    struct message **held = NULL;
    size_t count = 0;
    MAP_EACH(item, &runtime.requests) {
        struct message *request = item->value;
        if (request->to == id && !request->work)
            *PUSH(held, count) = request;
        else if (request->from == id)
            actor_cancel(request->id);
    }
    for (size_t i = 0; i < count; i++)
        refuse(held[i], ERR_GONE, "its actor has stopped");
    free(held);
}

static void release_stopped(void)
{
    for (size_t i = 0; i < runtime.stopped_count; i++) {
        struct actor *actor = runtime.stopped[i];
        if (actor->kind->release)
            actor->kind->release(actor);
        for (struct message *mail; (mail = pop(actor));)
            if (mail->kind != MESSAGE_REQUEST)
                message_free(mail);
        if (actor->open_requests)
            settle_requests(actor->id);
        /* If it waits for its turn, it is freed when that comes. */
        actor->kind = NULL;
        if (!actor->ready)
            free(actor);
    }
    runtime.stopped_count = 0;
}

static void run_round(void)
{
    release_stopped();
    for (int i = 0; i < ROUND_MOST && runtime.first_ready; i++) {
        struct actor *actor = runtime.first_ready;
        if (!(runtime.first_ready = actor->next_ready))
            runtime.last_ready = NULL;
        actor->ready = false;
        if (!actor->kind) {
            free(actor);
            continue;
        }
        struct message *message = pop(actor);
        if (actor->first)
            make_ready(actor);
        if (message)
            deliver(actor, message);
        release_stopped();
    }
}

static void turn_loop(bool may_wait)
{
    bool idle = may_wait && !runtime.first_ready && !ev_pending_count(runtime.loop);
    ev_run(runtime.loop, idle ? EVRUN_ONCE : EVRUN_NOWAIT);
}

struct message *runtime_await(struct actor *self)
{
    while (!self->first) {
        run_round();
        turn_loop(!self->first);
    }
    return pop(self);
}

int runtime_start(struct error *err)
{
    if (!(runtime.loop = ev_loop_new(EVFLAG_NOENV)))
        return error_errno(err, "cannot start the event loop");
    workers_start(runtime.loop, work_done);
    return 0;
}

struct ev_loop *runtime_loop(void)
{
    return runtime.loop;
}

void runtime_finish(struct actor *self)
{
    actor_stop(self->id);
    for (run_round(); runtime.at_work || runtime.first_ready; run_round())
        turn_loop(true);
    workers_stop();
    ev_loop_destroy(runtime.loop);
    map_release(&runtime.actors, NULL);
    map_release(&runtime.requests, NULL);
    free(runtime.stopped);
    memset(&runtime, 0, sizeof runtime);
}
