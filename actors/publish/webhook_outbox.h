/* Sends the calls that are waiting in the store's outbox for one webhook. */
#pragma once
#include "actors/runtime/actor.h"
#include "config/config.h"
#include "store/store.h"

struct webhook_outbox {
    struct store *store;
    cJSON *webhook; /* its entry in the config */
    char *name;
    struct config config; /* only its "server", for the links to jobs */
    bool awaits_retries;  /* for when no server will retry later: wait for the first few retries */
};

/* The topic for webhook_outbox_work, which runs on LANE_SLOW. It returns when no call is due or one
 * has failed. */
extern const struct topic webhook_outbox_topic;
struct webhook_outbox *webhook_outbox_new(struct store *store, const struct config *config,
                                          const cJSON *webhook, bool awaits_retries);
int webhook_outbox_work(void *outbox, const atomic_bool *cancelled, struct error *err);
void webhook_outbox_declare_metrics(const struct config *config);
