#pragma once
#include "store/store.h"

/* Removes a job, with its VMs and its files in the state folder. ERR_BUSY while it runs. If a VM
 * is left for a later sweep, `warning` says why; otherwise its kind is ERR_NONE. It blocks. */
int remove_job(struct store *store, const char *user, const char *key, struct error *warning,
               struct error *err);

struct expiry {
    struct store *store;
    double age_s;   /* 0: jobs are kept for ever */
    size_t removed; /* out; subagents are not counted */
};

/* The age that a config sets. */
double removal_age_s(const cJSON *config);
/* Removes the jobs that ended longer ago than that. `cancelled` may be NULL. It blocks. */
int removal_expire(struct expiry *expiry, const atomic_bool *cancelled, struct error *err);
