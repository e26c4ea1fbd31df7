/* When each schedule is due, and what became of its latest runs. A run is written down before its
 * job is started, in the transaction that moves the due time on. So one server gets each due time,
 * and a run that a crash interrupts is found again. These functions block. */
#pragma once
#include "store/store.h"

#define MAX_KEPT_RUNS 100 /* for each schedule */

struct schedule {
    char *key;   /* a name in the config, or "/" and a deployment's id */
    char *owner; /* a deployment's account; NULL for the config's */
    char *cron, *timezone;
    double due;       /* 0 while it is paused */
    char *manual_job; /* the key of the last job that was started by hand, or NULL */
};

enum run_outcome { RUN_STARTING, RUN_STARTED, RUN_SKIPPED, RUN_FAILED };

struct schedule_run {
    double due;  /* 0 if there is no such run */
    double time; /* when a server took it */
    enum run_outcome outcome;
    char *job;    /* the key that its job has, or would have had; NULL if its user is missing */
    char *reason; /* why it was skipped or has failed */
};

struct schedules {
    struct schedule *items;
    size_t count;
};

struct schedule_runs {
    struct schedule_run *items;
    size_t count;
};

void schedule_release(struct schedule *schedule);
void schedules_release(struct schedules *schedules);
void schedule_run_release(struct schedule_run *run);
void schedule_runs_release(struct schedule_runs *runs);
const char *run_outcome_name(enum run_outcome outcome);

/* Adds or replaces a schedule. If it was not paused, is not being paused, and its expression and
 * zone stay the same, it keeps its due time. */
void schedule_put(struct connection *writing, const struct schedule *schedule);
void schedule_set_manual_job(struct connection *writing, const char *key, const char *job);
/* The runs of one of the config's stay for a month, so that it doubles no running job if it comes
 * back. Those of a deployment stay for good. */
void schedule_remove(struct connection *writing, const char *key);
/* Leaves schedule->key NULL if there is none. */
int schedule_get(struct store *store, const char *key, struct schedule *schedule,
                 struct error *err);
int schedules_list_configured(struct store *store, struct schedules *found, struct error *err);
/* Lists an account's deployments, or everybody's if `owner` is NULL. */
int schedules_list_owned(struct store *store, const char *owner, struct schedules *found,
                         struct error *err);
/* Adds the keys of those that are due or have an unfinished run, the longest waiting first. */
int schedules_list_due(struct store *store, double now, struct list *keys, struct error *err);

/* Stores a run for the schedule's due time, and makes it due again at `next`, which may be 0.
 * Returns 1, or 0 if the schedule has changed since it was read or that time has had its run. */
int schedule_run_begin(struct store *store, const struct schedule *schedule,
                       const struct schedule_run *run, double next, struct error *err);
/* Stores the outcome of a run that has begun. A job that it started is noted in the audit. */
void schedule_run_finish(struct store *store, struct connection *writing, const char *key,
                         const struct schedule_run *run);
/* Finds the newest run with this outcome. */
int schedule_run_find(struct store *store, const char *key, enum run_outcome outcome,
                      struct schedule_run *run, struct error *err);
/* Newest first. */
int schedule_runs_list(struct store *store, const char *key, int64_t max,
                       struct schedule_runs *found, struct error *err);
/* Whether a job is queued, running or parked, or is about to read a message. */
int schedule_job_is_going(struct store *store, const char *job, bool *is_going, struct error *err);
