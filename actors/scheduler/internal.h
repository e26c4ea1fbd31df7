/* What the parts of the scheduler's actor share. Its decisions are in run_queue.h, fair_share.h and
 * requeue.h, which do no I/O. */
#pragma once
#include "actors/scheduler/claim.h"
#include "actors/scheduler/run_queue.h"
#include "actors/scheduler/scheduler.h"

struct running_job {
    actor_id actor;
    char *key;
    /* The request to answer, or NULL for a job from the store's queue. */
    struct message *request;
    /* The rest is for a job from the store's queue. */
    struct config_snapshot *config_snapshot; /* keeps the job's models alive across a reload */
    char *batch;
    bool is_terminal; /* it runs only to serve a terminal, and takes no slot */
    bool is_lost;     /* the other servers have taken this one for dead */
};

/* A server's dealings with the store's queue. */
struct store_queue {
    char *holder; /* NULL in a command */
    bool is_claiming, needs_claim, needs_upkeep, is_unfit;
    double claimed_at; /* when a claim last succeeded, on the steady clock */
    size_t transfers;  /* jobs that workers are taking for a terminal, or giving back */
    struct job_release **failed_releases;
    size_t failed_release_count;
};

struct scheduler {
    struct actor actor;
    const struct services *services;
    struct config_snapshot *config_snapshot; /* NULL in a command */
    struct run_queue queue;
    struct map running; /* by the id of the job's actor */
    struct map by_key;  /* those that came from the store's queue */
    struct message *shutdown;

    struct store_queue store_queue;
    actor_id cluster;
    struct map monthly_budgets[BUDGET_SCOPES], batch_budgets; /* to the ids of their actors */
    struct terminal_request *retried_terminals;
    size_t retried_terminal_count;
};

/* scheduler.c */
/* Takes ownership of the request's body. The caller fills in the rest of the result. */
struct running_job *scheduler_start_job(struct scheduler *s, struct job_request *request,
                                        bool is_terminal);
void scheduler_park_job(struct scheduler *s, const struct running_job *job, const char *reason);
/* Does whatever has become possible: starts jobs, claims more, or completes a shutdown. */
void scheduler_advance(struct scheduler *s);

/* store_queue.c */
extern const struct topic store_queue_release_topic, store_queue_poll_timer;
void store_queue_claim_if_due(struct scheduler *s);
/* Starts a job that this server has claimed. Takes ownership of the request's body. */
struct running_job *store_queue_start_job(struct scheduler *s, struct job_request *request,
                                          bool is_terminal);
/* Gives a job that has stopped back to the queue. `reply` is its answer to job_run. */
void store_queue_give_back(struct scheduler *s, const struct running_job *job,
                           const struct message *reply);
void store_queue_on_wake(void *self, struct message *note);
void store_queue_on_poll(void *self, struct message *tick);
void store_queue_on_claimed(void *self, struct message *reply);
void store_queue_on_released(void *self, struct message *reply);
void store_queue_release(struct store_queue *queue);

/* budgets.c */
/* Tells a claim which budgets this server has, so that its upkeep reads them again. */
void budgets_list(struct scheduler *s, struct claim *claim);
/* Starts or updates the budgets that a claim has read. */
void budgets_update(struct scheduler *s, const struct claim *claim);
struct budget_chain budgets_find(const struct scheduler *s, const struct claimed_job *job);
/* Stops the budgets of batches that have no job running here. */
void budgets_drop_unused(struct scheduler *s);

/* terminals.c */
extern const struct topic terminals_take_topic, terminals_retry_timer;
void terminals_on_attach(void *self, struct message *note);
void terminals_on_attached(void *self, struct message *reply);
void terminals_on_taken(void *self, struct message *reply);
void terminals_on_retry(void *self, struct message *tick);
void terminals_release(struct scheduler *s);
