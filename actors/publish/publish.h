/* Turns a finished job into a pull request. Every step is safe to repeat: the commit depends only
 * on the job's log, and the branch and the pull request are looked up before they are created.
 *
 * With the setting "append", a push only ever adds commits to the branch. Each message to the ended
 * job first moves it to the branch's tip, so a sender need not ask for that. If the tip moves while
 * the job works, the job moves again and repeats its check before it publishes.
 *
 * A job's result and summary have "pull_requests", with an entry for each repository that it has
 * published to or tried to:
 *   "folder"  in the workspace, or "" if the repository is the whole project
 *   "host", "repo", "branch", "base"
 *   "commit"  the last one that the job pushed, or null
 *   "url", "number"  of the pull request, or null
 *   "error"   why the last attempt failed for this repository; absent if it did not */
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
