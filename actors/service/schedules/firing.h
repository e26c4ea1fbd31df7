/* Starts the jobs of schedules that are due. A schedule comes from the config or from a deployment,
 * and a `struct schedule_kind` has what differs. These functions block. */
#pragma once
#include "actors/service/service.h"
#include "store/schedules.h"

/* One run of a schedule, while this process holds the schedule's lock. */
struct firing {
    struct store *store;
    const struct config *config;
    const atomic_bool *cancelled;
    const char *key;
    struct schedule schedule; /* empty if it was removed after the run began */
    struct schedule_run run;
    bool is_resumed; /* an earlier attempt was interrupted, so the job may exist */
};

struct schedule_kind {
    /* Sets run.job, if the schedule's user exists. */
    int (*name_job)(struct firing *firing, struct error *err);
    /* Starts the run's job unless it exists, and sets and stores the run's outcome. If
     * `running` is not NULL, that is the key of an earlier job that is still going. A failure
     * leaves the run unfinished, and it is tried again. */
    int (*start)(struct firing *firing, const char *running, struct error *err);
};

extern const struct schedule_kind configured_schedule_kind, deployment_schedule_kind;

/* Makes the stored schedules follow the config. Unless `is_new`, it only adds the missing ones, so
 * that servers whose configs differ for a while do not undo each other's changes. */
int schedules_load(struct store *store, const struct config *config, bool is_new,
                   struct error *err);

/* Runs a few of the schedules that are due, and sets *fired to how many. One that fails does not
 * keep the others from running. */
int schedules_fire_due(struct store *store, const struct config *config,
                       const atomic_bool *cancelled, size_t *fired, struct error *err);

/* For the kinds. */

void firing_skip(struct firing *firing, const char *running);
/* Whether a failure may be over in a moment. */
bool firing_may_pass(const struct error *failure);
/* Makes the run a failed one and returns 0. For a failure that may pass, it returns -1 instead
 * while the run is recent. */
int firing_fail(struct firing *firing, const struct error *failure);
/* Stores the run's outcome in a transaction of its own. */
int firing_finish(const struct firing *firing, struct error *err);
