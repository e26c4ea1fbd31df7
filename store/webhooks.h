/* The deliveries that have come in, and the calls that are to go out. It blocks. */
#pragma once
#include "store/store.h"

/* Sets *job to the id of the job that a delivery with this id or this body started, if one did. */
int delivery_find(struct store *store, const char *hook, const char *id, const char *digest,
                  char **job, struct error *err);
int delivery_note(struct store *store, const char *hook, const char *id, const char *digest,
                  const char *user, const char *key, struct error *err);

/* For the store itself: queues a call of each webhook that an "end" event names in "notify". */
void outbox_derive(struct connection *writing, const struct append *append,
                   const struct event *event);

struct outbox_call {
    char *id, *job, *body;
    int64_t tries; /* with this one */
};

/* Takes the webhook's oldest call that is due, and holds it for `lease_s`. Gives 1, or 0 if none
 * is. */
int outbox_take(struct store *store, const char *webhook, double lease_s, struct outbox_call *call,
                struct error *err);
int outbox_postpone(struct store *store, const struct outbox_call *call, double seconds,
                    struct error *err);
/* Removes it, and audits the outcome. */
int outbox_finish(struct store *store, const char *webhook, const struct outbox_call *call,
                  const char *outcome, struct error *err);
void outbox_call_release(struct outbox_call *call);
