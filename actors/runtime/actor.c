#include "actors/runtime/actor.h"

#include <assert.h>

#include "actors/runtime/workers.h"
#include "base/buf.h"
#include "base/log.h"
#include "base/map.h"

/* After this many messages, the loop polls sockets and timers. */
#define MAX_ROUND 512

#define LOG_RETRY_S 0.05

struct actor_timer {
    ev_timer watcher; /* first, so that the callback can cast it */
    const struct topic *topic;
    struct actor_timer *next;
};

static struct {
    struct ev_loop *loop;
    struct job_label *job; /* of the route that is running */
    bool in_route;
    ev_timer log_retry;
    struct map actors, requests; /* by id; a request is here until it is answered */
    struct actor *first_ready, *last_ready;
    struct actor **stopped; /* released between messages, never under a running route */
    size_t stopped_count, at_work;
    uint64_t last_id;
} runtime;

static struct actor *find_actor(actor_id id)
{
    return map_get(&runtime.actors, number_key(id).text);
}

static struct job_label *label_retain(struct job_label *label)
{
    if (label)
        label->references++;
    return label;
}

static void label_drop(struct job_label *label)
{
    if (label && --label->references == 0)
        free(label);
}

void actor_set_job(struct actor *self, const char *key)
{
    label_drop(self->job);
    self->job = xcalloc(1, sizeof *self->job + strlen(key) + 1);
    self->job->references = 1;
    memcpy(self->job->key, key, strlen(key));
    /* The rest of the running route logs under the new name. */
    if (runtime.in_route) {
        label_drop(runtime.job);
        runtime.job = label_retain(self->job);
        log_set_job(self->job->key);
    }
}

const char *actor_job(const struct actor *self)
{
    return self->job ? self->job->key : NULL;
}

static void add_actor_name(struct buf *out, actor_id id)
{
    const struct actor *actor = find_actor(id);
    if (actor)
        buf_printf(out, "%s#%llu", actor->kind->name, (unsigned long long)id);
    else if (id)
        buf_printf(out, "stopped#%llu", (unsigned long long)id);
    else
        buf_puts(out, "runtime");
}

/* Bodies are never logged: they hold prompts, file contents and secrets. */
static void log_message(enum log_level level, const struct message *message, const char *remark)
{
    static const char *const kinds[] = {[MESSAGE_NOTE] = "note",
                                        [MESSAGE_REQUEST] = "request",
                                        [MESSAGE_REPLY] = "reply",
                                        [MESSAGE_CANCEL] = "cancel",
                                        [MESSAGE_TIMER] = "timer"};
    if (!log_enabled(level))
        return;
    bool is_reply = message->kind == MESSAGE_REPLY;
    struct buf line = {0};
    if (is_reply && message->work)
        buf_puts(&line, "worker");
    else
        add_actor_name(&line, message->from);
    buf_puts(&line, " -> ");
    if (!is_reply && message->work)
        buf_puts(&line, "worker");
    else
        add_actor_name(&line, message->to);
    buf_printf(&line, ": %s %llu \"%s\"%s", kinds[message->kind], (unsigned long long)message->id,
               message->topic->name, remark);
    /* A cause's further lines quote a command's output. */
    if (message->err)
        buf_printf(&line, " failed: %.*s", (int)strcspn(message->err->cause, "\n"),
                   message->err->cause);
    log_for_job(level, message->job ? message->job->key : NULL, "%s", line.data);
    buf_release(&line);
}

void message_free(struct message *message)
{
    label_drop(message->job);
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
    return actor->waiting >= MAX(MAX_MAILBOX, 2 * runtime.actors.count);
}

/* A message is about its sender's job, or else its target's. */
static struct job_label *label_for(actor_id from, actor_id to)
{
    const struct actor *parties[] = {find_actor(from), find_actor(to)};
    for (size_t i = 0; i < COUNT(parties); i++)
        if (parties[i] && parties[i]->job)
            return label_retain(parties[i]->job);
    return NULL;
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
                                .id = ++runtime.last_id,
                                .job = label_for(from, to)};
    if (kind == MESSAGE_REQUEST) {
        map_put(&runtime.requests, number_key(message->id).text, message);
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
    if (runtime.last_ready)
        runtime.last_ready->next_ready = actor;
    else
        runtime.first_ready = actor;
    runtime.last_ready = actor;
}

static void push(struct actor *actor, struct message *message)
{
    log_message(LOG_TRACE, message, "");
    message->next = NULL;
    if (actor->last)
        actor->last->next = message;
    else
        actor->first = message;
    actor->last = message;
    actor->waiting++;
    make_ready(actor);
}

static struct message *pop(struct actor *actor)
{
    struct message *message = actor->first;
    if (!message)
        return NULL;
    actor->first = message->next;
    if (!actor->first)
        actor->last = NULL;
    actor->waiting--;
    return message;
}

static void answer(struct message *request)
{
    struct actor *asker = find_actor(request->from);
    actor_id asker_id = request->from;
    map_remove(&runtime.requests, number_key(request->id).text);
    count_open(request, -1);
    request->kind = MESSAGE_REPLY;
    request->from = request->to;
    request->to = asker_id;
    /* A reply is never refused: the asker limits them, by how many requests it makes. */
    if (asker) {
        push(asker, request);
        return;
    }
    log_message(request->err ? LOG_DEBUG : LOG_TRACE, request, " (dropped)");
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
    if (fits) {
        push(target, note);
        return true;
    }
    if (target)
        log_message(LOG_WARN, note, " (dropped, because the mailbox is full)");
    else if (to)
        log_message(LOG_TRACE, note, " (dropped)");
    message_free(note);
    return false;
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
    log_message(LOG_TRACE, request, "");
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
    struct message *request = map_get(&runtime.requests, number_key(id).text);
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

static const struct route *find_route(const struct actor *actor, enum message_kind kind,
                                      const struct topic *topic)
{
    for (const struct route *at = actor->kind->routes; at->kind; at++)
        if (at->kind == kind && at->topic == topic)
            return at;
    return NULL;
}

static bool route(struct actor *actor, enum message_kind kind, struct message *message)
{
    const struct route *found = find_route(actor, kind, message->topic);
    if (!found)
        return false;
    /* The label is retained, since the route may free the message or stop the actor. */
    runtime.job = label_retain(actor->job ? actor->job : message->job);
    runtime.in_route = true;
    log_set_job(runtime.job ? runtime.job->key : NULL);
    found->handle(actor, message);
    log_set_job(NULL);
    label_drop(runtime.job);
    runtime.job = NULL;
    runtime.in_route = false;
    return true;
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
        struct message *request = map_get(&runtime.requests, number_key(message->id).text);
        if (request && request->held)
            route(actor, MESSAGE_CANCEL, request);
    } else if (!route(actor, message->kind, message) && message->err) {
        bool is_expected = message->err->kind == ERR_GONE || message->err->kind == ERR_CANCELLED;
        log_message(is_expected ? LOG_DEBUG : LOG_WARN, message, "");
    }
    message_free(message);
}

static void on_timer(struct ev_loop *loop, ev_timer *watcher, int events)
{
    (void)loop;
    (void)events;
    struct actor *actor = watcher->data;
    const struct topic *topic = ((struct actor_timer *)watcher)->topic;
    if (!actor->kind->routes) {
        push(actor, message_new(MESSAGE_TIMER, 0, actor->id, topic, NULL));
        return;
    }
    /* It bypasses the mailbox, where it could arrive after its timer was stopped or moved. */
    struct message tick = {
        .kind = MESSAGE_TIMER, .topic = topic, .to = actor->id, .job = actor->job};
    log_message(LOG_TRACE, &tick, "");
    route(actor, MESSAGE_TIMER, &tick);
}

void actor_timer(struct actor *self, const struct topic *topic, double seconds)
{
    struct actor_timer *timer = self->timers;
    while (timer && timer->topic != topic)
        timer = timer->next;
    if (timer)
        ev_timer_stop(runtime.loop, &timer->watcher);
    if (seconds < 0 || self->stopped)
        return;
    if (!timer) {
        timer = NEW(struct actor_timer);
        timer->topic = topic;
        timer->next = self->timers;
        self->timers = timer;
    }
    ev_now_update(runtime.loop);
    ev_timer_init(&timer->watcher, on_timer, seconds, 0);
    timer->watcher.data = self;
    ev_timer_start(runtime.loop, &timer->watcher);
}

void *actor_spawn(const struct actor_kind *kind, struct actor *parent)
{
    struct actor *actor = xcalloc(1, kind->size);
    actor->kind = kind;
    actor->id = ++runtime.last_id;
    if (parent) {
        actor->parent = parent->id;
        actor->job = label_retain(parent->job);
        actor->next_sibling = parent->first_child;
        if (actor->next_sibling)
            actor->next_sibling->sibling_link = &actor->next_sibling;
        actor->sibling_link = &parent->first_child;
        parent->first_child = actor;
    }
    map_put(&runtime.actors, number_key(actor->id).text, actor);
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
    if (actor->sibling_link)
        *actor->sibling_link = actor->next_sibling;
    if (actor->next_sibling)
        actor->next_sibling->sibling_link = actor->sibling_link;
    map_remove(&runtime.actors, number_key(id).text);
    actor->stopped = true;
    for (struct actor_timer *timer = actor->timers; timer; timer = timer->next)
        ev_timer_stop(runtime.loop, &timer->watcher);
    *PUSH(runtime.stopped, runtime.stopped_count) = actor;
}

static void close_requests(actor_id id)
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
        for (struct message *unread; (unread = pop(actor));)
            if (unread->kind != MESSAGE_REQUEST)
                message_free(unread);
        while (actor->timers) {
            struct actor_timer *timer = actor->timers;
            actor->timers = timer->next;
            free(timer);
        }
        label_drop(actor->job);
        if (actor->open_requests)
            close_requests(actor->id);
        /* An actor that is still in the ready queue is freed when run_round reaches it. */
        actor->kind = NULL;
        if (!actor->ready)
            free(actor);
    }
    runtime.stopped_count = 0;
}

static void run_round(void)
{
    release_stopped();
    for (int i = 0; i < MAX_ROUND && runtime.first_ready; i++) {
        struct actor *actor = runtime.first_ready;
        runtime.first_ready = actor->next_ready;
        if (!runtime.first_ready)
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

/* It only has to wake the loop, which flushes the log before it waits again. */
static void on_log_retry(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop;
    (void)timer;
    (void)events;
}

static void turn_loop(bool may_wait)
{
    if (log_flush() && !ev_is_active(&runtime.log_retry)) {
        ev_timer_init(&runtime.log_retry, on_log_retry, LOG_RETRY_S, 0);
        ev_timer_start(runtime.loop, &runtime.log_retry);
    }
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
    runtime.loop = ev_loop_new(EVFLAG_NOENV);
    if (!runtime.loop)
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
