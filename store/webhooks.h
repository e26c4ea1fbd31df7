/* Records incoming hook deliveries, so that a repeated one starts no second job, and queues
 * outgoing webhook calls (the outbox). These functions block. */
#pragma once
#include "store/store.h"

/* If a delivery with this id or this body's digest has started a job, sets *job to its id. */
int delivery_find(struct store *store, const char *hook, const char *id, const char *digest,
                  char **job, struct error *err);
int delivery_record(struct store *store, const char *hook, const char *id, const char *digest,
                    const char *user, const char *key, struct error *err);
/* Sends the task to the job, unless this hook has already done so. Returns 1 if it is sent, 0 if
 * not, or -1. */
int delivery_join(struct store *store, const char *hook, const char *user, const char *key,
                  const char *task, struct error *err);

/* For the store's own use. Queues a call to each webhook that an end event lists in "notify". */
void outbox_add_event(struct connection *writing, const struct append *append,
                      const struct event *event);

struct outbox_call {
    char *id, *job, *body;
    int64_t tries; /* including this one */
};

/* Claims the webhook's oldest call that is due, for `lease_s` seconds. Returns 1, or 0 if there is
 * none. */
int outbox_take(struct store *store, const char *webhook, double lease_s, struct outbox_call *call,
                struct error *err);
int outbox_postpone(struct store *store, const struct outbox_call *call, double seconds,
                    struct error *err);
/* Removes the call, and records its outcome in the audit log. */
int outbox_finish(struct store *store, const char *webhook, const struct outbox_call *call,
                  const char *outcome, struct error *err);
void outbox_call_release(struct outbox_call *call);
