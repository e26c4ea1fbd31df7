/* Makes the calls of one webhook that wait in the store's outbox. */
#pragma once
#include "actors/runtime/actor.h"
#include "store/store.h"

struct notify_round {
    struct store *store;
    cJSON *webhook; /* its entry in the config */
    char *name;
    bool lingers; /* no server will come back for a failed call, so the first retries are awaited */
};

/* For actor_work on LANE_SLOW. A round ends when nothing is due, or a call has failed. */
extern const struct topic notify_topic;
struct notify_round *notify_round_new(struct store *store, const cJSON *webhook, bool lingers);
int notify_work(void *round, const atomic_bool *cancelled, struct error *err);
