/* One visit of a server to the store's queue, on a worker. It takes the jobs that fair_share.h
 * picks, checks that their owners may still run them, and reads the budgets that they spend from.
 */
#pragma once
#include "actors/scheduler/config_snapshot.h"
#include "store/budgets.h"

struct claimed_job {
    char *key, *owner;
    char *batch;                    /* empty for a job that is in none */
    char *refusal;                  /* why its owner may no longer run it, or NULL */
    struct monthly_budgets budgets; /* that cover its owner; what they have spent is not set */
};

struct batch_spending {
    char *key;
    double limit, spent; /* the limit is INFINITY if there is none */
};

struct claim {
    struct config_snapshot *config_snapshot;
    char *holder;
    size_t free_slots;
    /* The server's health check fails, so it leaves jobs to the others. If they all fail too it
     * takes jobs, so that their owners learn the cause. */
    bool is_unfit;
    /* Once a second, a claim also frees the jobs of dead servers, and takes more than an even share
     * if the other servers have left jobs waiting. */
    bool does_upkeep;
    /* The budgets to read. The claim adds those that its jobs need. */
    struct monthly_budgets monthly;
    struct list batches;
    /* The names of the monthly budgets in `monthly`. */
    struct map listed[BUDGET_SCOPES];
    /* The batches whose spending this server has read before, and has counted since. */
    struct list counted;

    /* With other servers, upkeep compares `running` with the jobs that the store says are held. */
    struct map running;
    bool is_settled; /* no job is being taken or given back, so a held job must be running */

    /* The results. `jobs` are held even if the work has failed. */
    struct claimed_job *jobs;
    size_t job_count;
    struct batch_spending *spending;
    size_t spending_count;
    struct list lost; /* running here, but no longer held */
};

extern const struct topic claim_topic;
/* Has the claim read this monthly budget. */
void claim_add_budget(struct claim *claim, enum budget_scope scope, const char *name);
int claim_run(void *claim, const atomic_bool *cancelled, struct error *err);
