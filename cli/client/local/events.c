/* Reads the events of a job that this process does not run, through a subscription. */
#include <poll.h>

#include "actors/events/feed.h"
#include "actors/events/subscription.h"
#include "cli/client/local/internal.h"

/* The job's process may be on another machine, or may not have a feed. */
#define POLL_S 0.1

static const struct topic poll_timer = {"poll the log", NULL};

struct event_follower {
    struct actor *self;
    actor_id subscription;
    const struct client_job *job;
    struct event_reader *reader;
};

/* The lock is tested before the log is read, so that the last read has all that its holder wrote.
 */
static void poll_log(const struct event_follower *follower)
{
    const struct client_job *job = follower->job;
    bool may_grow = follower->reader->follows &&
                    store_is_locked(job->client->context.services.store, job->name);
    subscription_refresh(follower->self, follower->subscription, job->name, 0);
    if (may_grow)
        actor_timer(follower->self, &poll_timer, POLL_S);
    else
        subscription_finish(follower->self, follower->subscription);
}

/* Returns 1 if more pages are wanted and will follow, 0 if not, or -1. */
static int pass_on_page(const struct event_follower *follower, const struct message *reply,
                        struct error *err)
{
    const struct event_page *page = reply->body;
    struct event_reader *reader = follower->reader;
    if (reply->err) {
        *err = *reply->err;
        return -1;
    }
    for (size_t i = 0; i < page->count; i++) {
        reader->seq = MAX(reader->seq, page->events[i].event.seq);
        if (!reader->on_event(reader->context, &page->events[i].event))
            return 0;
    }
    if (page->is_last)
        return 0;
    subscription_next(follower->self, follower->subscription);
    return 1;
}

struct direct_reader {
    struct event_reader *reader;
    bool wants_more;
};

static void pass_on_event(void *context, const struct event *event)
{
    struct direct_reader *direct = context;
    if (!direct->wants_more)
        return;
    direct->reader->seq = event->seq;
    direct->wants_more = direct->reader->on_event(direct->reader->context, event);
}

/* For a process whose own loop has started, and which therefore cannot have another. */
static int read_without_loop(struct client_job *job, struct event_reader *reader, struct error *err)
{
    struct store *store = job->client->context.services.store;
    struct direct_reader direct = {.reader = reader, .wants_more = true};
    for (;; poll(NULL, 0, (int)(POLL_S * 1000))) {
        bool may_grow = reader->follows && store_is_locked(store, job->name);
        if (store_events(store, job->name, reader->seq, pass_on_event, &direct, err) < 0)
            return -1;
        if (!may_grow || !direct.wants_more)
            return 0;
    }
}

/* It has a loop of its own, whose threads are gone when it returns. A command may still have to
 * confine itself afterwards, which is only possible without threads. */
int local_read_events(struct client_job *job, struct event_reader *reader, struct error *err)
{
    static const struct actor_kind kind = {"main", sizeof(struct actor), NULL, NULL};
    if (job->client->context.self)
        return read_without_loop(job, reader, err);
    if (runtime_start(err) < 0)
        return -1;
    struct event_bus *bus = bus_new(job->client->context.services.store);
    struct subscription_options options = {
        .key = job->name,
        .after = reader->seq,
        .types = reader->wants_live ? ALL_EVENTS & ~EVENT_BIT(EVENT_RELEASED) : LOGGED_EVENTS};
    struct event_follower follower = {
        .self = actor_spawn(&kind, NULL), .job = job, .reader = reader};
    follower.subscription = subscription_open(follower.self, bus, &options);
    if (reader->follows)
        feed_follow(follower.self, bus, job->name);
    poll_log(&follower);
    subscription_next(follower.self, follower.subscription);
    int result = 1;
    while (result > 0) {
        struct message *message = runtime_await(follower.self);
        if (message->topic == &poll_timer) {
            poll_log(&follower);
            if (reader->on_tick)
                reader->on_tick(reader->context);
        } else {
            result = pass_on_page(&follower, message, err);
        }
        message_free(message);
    }
    runtime_finish(follower.self);
    bus_free(bus);
    return result;
}
