/* Removes jobs with all that belongs to them, on request or when they expire. These functions
 * block. */
#pragma once
#include "store/store.h"

/* Removes a job, its subagents, their VMs and their files in the state folder. Fails with ERR_BUSY
 * while the job runs. If a VM is left for a later sweep, `warning` says why; otherwise its kind is
 * ERR_NONE. */
int remove_job(struct store *store, const char *user, const char *key, struct error *warning,
               struct error *err);

/* Deletes only the VMs and saved sandboxes of a job and its subagents. The job can still continue.
 * Fails with ERR_BUSY while it runs. */
int remove_job_sandboxes(struct store *store, const char *key, struct error *err);

struct expiry {
    struct store *store;
    double age_s;   /* 0 keeps jobs for ever */
    size_t removed; /* the result; subagents are not counted */
};

/* Returns the age at which a config has jobs expire. */
double remove_job_age_s(const cJSON *config);
/* Removes the jobs that ended longer ago than that. `cancelled` may be NULL. */
int remove_jobs_expired(struct expiry *expiry, const atomic_bool *cancelled, struct error *err);
