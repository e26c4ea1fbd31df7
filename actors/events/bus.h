/* The directory of who listens to which job. Publishing sends a note to each listener and never
 * waits, and for a job without listeners it is one lookup. The bus is used on the loop only.
 *
 * Front ends do not listen here themselves: they open a subscription (subscription.h). */
#pragma once
#include "actors/runtime/actor.h"
#include "store/store.h"

/* Sets of event types. */
#define EVENT_BIT(type) ((uint64_t)1 << (type))
#define LOGGED_EVENTS (EVENT_BIT(EVENT_TEXT) - 1)
#define LIVE_EVENTS (~LOGGED_EVENTS)
#define ALL_EVENTS UINT64_MAX

/* In place of a job's key. */
#define ALL_JOBS ""

struct event_bus {
    struct store *store;
    struct map listeners; /* by a job's key, or ALL_JOBS */
    struct map sources;   /* a job's key to its actor's id, while it runs a command */
    /* The actor that connects this bus to those of other servers, or 0. It gets bus_subscribed. */
    actor_id relay;
};

/* The body of the notes below. */
struct bus_note {
    char *key;
    int64_t after, last; /* the log has grown from the first seq to the second */
    struct event *events;
    size_t count;
};
/* Has the listener's types among the events that were just committed. */
extern const struct topic bus_logged;
/* Has one live event, which follows the logged event `after`. */
extern const struct topic bus_live;
/* Has no events: they are in the store. `last` is 0 if it is not known whether the log has grown.
 */
extern const struct topic bus_grown;
/* Has only a key, to which a subscription was just opened. */
extern const struct topic bus_subscribed;

/* A request to a job. The reply has its command's latest output as one live event, or none. */
extern const struct topic bus_backlog;

struct event_bus *bus_new(struct store *store);
void bus_free(struct event_bus *bus);

void bus_add(struct event_bus *bus, const char *key, actor_id listener, uint64_t types);
void bus_remove(struct event_bus *bus, const char *key, actor_id listener);
/* Adds the keys that have a listener other than the relay. */
void bus_list_keys(const struct event_bus *bus, struct list *keys);
/* Whether it is worth building such an event. */
bool bus_wants(const struct event_bus *bus, const char *key, enum event_type type);

/* A source answers bus_backlog. */
void bus_add_source(struct event_bus *bus, const char *key, actor_id source);
void bus_remove_source(struct event_bus *bus, const char *key, actor_id source);
/* For a new listener. Returns false if the job runs no command here. Otherwise the reply includes
 * any output that comes before it. */
bool bus_ask_for_backlog(struct event_bus *bus, struct actor *self, const char *key);

/* Each copies what it sends. `self` never gets its own notes. */
void bus_publish_logged(struct event_bus *bus, struct actor *self, const struct append *append);
void bus_publish_live(struct event_bus *bus, struct actor *self, const char *key, int64_t after,
                      enum event_type type, const char *data);
void bus_publish_grown(struct event_bus *bus, struct actor *self, const char *key, int64_t after,
                       int64_t last);
/* For word from another process: {"after", "type", "data"} or {"after", "last"}. */
void bus_publish_relayed(struct event_bus *bus, struct actor *self, const char *key,
                         const cJSON *word);

struct bus_note *bus_note_new(const char *key, int64_t after, int64_t last);
/* Copies the event. */
void bus_note_add(struct bus_note *note, const struct event *event);
void bus_note_release(void *note);
