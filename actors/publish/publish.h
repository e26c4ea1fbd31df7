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
    cJSON *overrides; /* "branch", "base", "title", "draft" and "append" from the user, or NULL */
    /* The results. */
    cJSON *event;   /* the data of a "publish" event, or NULL; a failure may have one too */
    bool must_move; /* it failed because a branch has commits that the job can take in */
};

/* The next two are blocking work functions. ERR_UNAVAILABLE is worth a retry, and ERR_CONFLICT is a
 * refusal. */

/* For the job's own actor, just before the job ends as done. The caller records the event. */
int publish_work(void *publication, const atomic_bool *cancelled, struct error *err);
/* For a job that has already ended. It locks the job while it works, and records the event
 * itself. */
int publish_ended(void *publication, const atomic_bool *cancelled, struct error *err);
/* Blocks. For a job with "append". Returns NULL, or an object with the overlay's history as
 * "rounds", and with "tips". That has a member for each folder whose base is not its branch's tip:
 *   "url", "prefix"  the remote, and the project's folder in it
 *   "branch"  absent if it has been deleted
 *   "ref"     the branch, or else the pull request's base
 *   "fork"    the last commit that `ref` shares with the pull request's base */
cJSON *publish_find_tips(struct publication *request, const atomic_bool *cancelled,
                         struct error *err);
void publication_release(void *publication);
