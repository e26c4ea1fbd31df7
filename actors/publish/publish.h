/* Turns a finished job into a pull request. Every step is safe to repeat: the commit depends only
 * on the job's log, and the branch and the pull request are looked up before they are created. */
#pragma once
#include "config/config.h"
#include "store/job/state.h"

/* A request to publish one job, and its result. */
struct publication {
    struct store *store;
    const struct config *config;
    char *key;
    char *by;         /* the user who asks, or NULL for the operator */
    cJSON *overrides; /* "branch", "base", "title" and "draft" from the user, or NULL */
    cJSON *event;     /* out: the data of a "publish" event */
};

/* The next two are blocking work functions. ERR_UNAVAILABLE is worth a retry, and ERR_CONFLICT is a
 * refusal. */

/* For the job's own actor, just before the job ends as done. The caller records the event. */
int publish_work(void *publication, const atomic_bool *cancelled, struct error *err);
/* For a job that has already ended. It locks the job while it works, and records the event
 * itself. */
int publish_ended(void *publication, const atomic_bool *cancelled, struct error *err);
void publication_release(void *publication);
