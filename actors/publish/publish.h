/* From a done job to a pull request. Every step may be repeated: the commit is a function of the
 * job's log, and both the branch and the pull request are looked for before they are made. */
#pragma once
#include "config/config.h"
#include "store/job/state.h"

struct publication {
    struct store *store;
    const struct config *config;
    char *key;
    char *by;      /* the user who asks, or NULL for the operator */
    cJSON *wishes; /* "branch", "base", "title" and "draft", over the agent's; or NULL */
    cJSON *event;  /* out: the data of a "publish" event */
};

/* Both block, as work functions. ERR_UNAVAILABLE is worth another try; ERR_CONFLICT is a refusal.
 * This one is for the job's own actor, which is about to end as done, and logs the event. */
int publish_work(void *publication, const atomic_bool *cancelled, struct error *err);
/* For a job that has ended. It owns the job meanwhile, and logs the event. */
int publish_ended(void *publication, const atomic_bool *cancelled, struct error *err);
void publication_release(void *publication);
