/* How every front end follows jobs. A subscription is an actor that collects the events of one job
 * or of all, and hands them over a page at a time when its subscriber asks.
 *
 * Logged events come once each and in order. If the subscriber falls behind, or the job runs in
 * another process, they are read from the store. Live events come after the logged event that they
 * follow, and are dropped if the subscriber is too far behind. No job ever waits for a subscriber.
 * One that opens while a command runs first gets that command's latest output.
 */
#pragma once
#include "actors/events/bus.h"

/* In place of a seq: only what happens from now on. */
#define FROM_NOW (-1)

struct subscription_options {
    const char *key; /* or ALL_JOBS, which includes subagents and always starts from now */
    int64_t after;   /* the seq of the last event that the subscriber already has, or FROM_NOW */
    uint64_t types;  /* a set of EVENT_BITs */
};

struct job_event {
    char *key;
    struct event event; /* a live one has seq 0 */
};

struct event_page {
    struct job_event *events;
    size_t count;
    bool is_last; /* subscription_finish was called, and nothing is left */
};
void event_page_release(void *page);

/* The reply to subscription_next, with a struct event_page. It fails if the store cannot be read;
 * the next request then tries again. */
extern const struct topic subscription_page;

/* The subscription stops with its parent, or by actor_stop. */
actor_id subscription_open(struct actor *parent, struct event_bus *bus,
                           const struct subscription_options *options);
/* Asks for the next page, which is empty only if it is the last. Ask for one at a time. */
uint64_t subscription_next(struct actor *self, actor_id subscription);
/* Says that one job's log has reached `seq`, or with 0, that it may have grown. */
void subscription_refresh(struct actor *self, actor_id subscription, const char *key, int64_t seq);
/* Stops following. The remaining pages have all that the subscription has heard of so far. */
void subscription_finish(struct actor *self, actor_id subscription);
