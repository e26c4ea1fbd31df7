/* Actors on one event loop. An actor has an id, a bounded mailbox, and routes that each handle one
 * message and return without blocking. Actors hold ids, never pointers to each other.
 *
 * A message's body has one owner. Sending a message transfers that ownership, and a request's body
 * comes back in the reply, filled in. Every request gets exactly one reply, even if its target
 * stops or its mailbox is full. */
#pragma once
#include <ev.h>
#include <stdatomic.h>

#include "base/error.h"
#include "base/map.h"

/* The limit is two messages for each live actor if that is more, since thousands of jobs may write
 * to the log at once. */
#define MAX_MAILBOX 4096

typedef uint64_t actor_id; /* never reused; 0 is nobody */

/* What a message is about, and therefore which type its body has. */
struct topic {
    const char *name;            /* for errors and for REINS_LOG=trace */
    void (*release)(void *body); /* frees what the body points to; may be NULL */
};

enum message_kind {
    MESSAGE_NOTE = 1, /* expects no reply */
    MESSAGE_REQUEST,  /* belongs to its target until actor_reply or actor_serve */
    MESSAGE_REPLY,
    MESSAGE_CANCEL, /* the route receives the request itself, and must still reply to it */
    MESSAGE_TIMER,
};

/* Runs on a worker thread, and may touch nothing but the body. */
typedef int work_function(void *body, const atomic_bool *cancelled, struct error *err);

/* The key of the job that an actor or a message is for, shared by reference count. */
struct job_label {
    size_t references;
    char key[];
};

struct message {
    enum message_kind kind;
    const struct topic *topic;
    void *body; /* freed after a note's or a reply's route, unless the route sets it to NULL */
    struct error *err; /* in a reply: NULL for success */
    actor_id from, to;
    uint64_t id;
    atomic_bool cancelled;
    /* Private to the runtime. */
    bool held;
    struct message *next;
    work_function *work;
    struct job_label *job;
};

struct route {
    enum message_kind kind;
    const struct topic *topic;
    void (*handle)(void *self, struct message *message);
};

struct actor_kind {
    const char *name;
    size_t size;                /* of a struct that begins with a struct actor */
    const struct route *routes; /* ends with a zeroed one; other messages are dropped */
    void (*release)(void *self);
};

struct actor {
    const struct actor_kind *kind;
    actor_id id, parent;
    /* Private to the runtime. */
    struct message *first, *last;
    size_t waiting;       /* messages in the mailbox */
    size_t open_requests; /* unanswered requests, both from it and to it */
    struct actor *next_ready, *first_child, *next_sibling, **sibling_link;
    struct actor_timer *timers;
    struct job_label *job;
    bool ready, stopped;
};

/* Each lane has its own pool of worker threads, so that slow work cannot hold up quick work. */
enum lane {
    LANE_QUICK, /* computes, or waits for the disk */
    LANE_SLOW,  /* may wait for another machine or program */
    LANE_STORE, /* short writes to the store */
    LANE_API,   /* requests from a server's clients */
    LANE_IMAGE, /* waits for an image decoder, each of which may use much memory */
    LANE_COUNT,
};

int runtime_start(struct error *err);
struct ev_loop *runtime_loop(void);
/* For the main thread, which is an actor with no routes: runs the loop until it has a message.
 * The caller frees the message. */
struct message *runtime_await(struct actor *self);
/* Stops `self` and all its descendants, cancels the workers' work, and waits for them. */
void runtime_finish(struct actor *self);
void message_free(struct message *message);

/* Returns the zeroed actor, for its kind's own code to fill in. It stops when its parent does. */
void *actor_spawn(const struct actor_kind *kind, struct actor *parent);
/* Its children stop too. Requests that they hold fail, and requests that they made are cancelled.
 */
void actor_stop(actor_id id);
bool actor_lives(actor_id id);
/* From now on the diagnostic log names this job for the actor, its later children, and the messages
 * and work that they send. That work also counts towards the job's share of the workers. */
void actor_set_job(struct actor *self, const char *key);
/* For log_for_job. Returns NULL if the actor is not part of a job. */
const char *actor_job(const struct actor *self);

/* Returns false if the note was dropped, because its target has stopped or is full. */
bool actor_tell(struct actor *self, actor_id to, const struct topic *topic, void *body);
/* Both return the request's id. */
uint64_t actor_ask(struct actor *self, actor_id to, const struct topic *topic, void *body);
uint64_t actor_work(struct actor *self, enum lane lane, const struct topic *topic, void *body,
                    work_function *work);
/* Does nothing if the request has been answered. */
void actor_cancel(uint64_t request);

/* NULL for `err` means success. */
void actor_reply(struct message *request, const struct error *err);
/* Hands the request to a worker, whose result becomes the reply. */
void actor_serve(struct message *request, enum lane lane, work_function *work);

/* An actor has one timer for each topic. Setting it again moves it, and a negative time stops it.
 */
void actor_timer(struct actor *self, const struct topic *topic, double seconds);
