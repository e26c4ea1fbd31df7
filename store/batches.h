/* A batch is a named set of jobs that share a number of slots and a spending limit. Its key is its
 * name, or "@ACCOUNT/NAME" on a server. These functions block. */
#pragma once
#include "config/config.h"
#include "store/store.h"

struct batch_record {
    char *key;
    char *owner; /* NULL for the operator */
    int64_t slots;
    double usd; /* 0 for no limit */
};

void batch_record_release(struct batch_record *batch);
/* Returns the key of the job for the line with this id. */
char *batch_job_key(const struct batch_record *batch, const char *id);

/* Leaves batch->key NULL if there is no such batch. */
int batches_get(struct store *store, const char *key, struct batch_record *batch,
                struct error *err);
/* The same for the batch that a job belongs to. */
int batches_get_of_job(struct store *store, const char *job_key, struct batch_record *batch,
                       struct error *err);
/* Adds what the batch's jobs have cost over all their attempts, including the removed jobs. */
int batches_spent(struct store *store, const struct batch_record *batch, double *usd,
                  struct error *err);

/* A batch's job as it is stored now. */
struct batch_job {
    const char *id; /* its line's */
    enum job_status status;
    const char *summary; /* JSON */
    bool is_unstarted;   /* the batch has it, no process has opened it, and its inbox is empty */
    bool was_skipped;    /* it was cancelled before it started */
    bool ended_by_budget;
};

typedef void batch_job_function(void *context, const struct batch_job *job);
int batches_list_jobs(struct store *store, const struct batch_record *batch, bool only_active,
                      batch_job_function *each, void *context, struct error *err);
/* Reads the job of one line. `each` is not called if it has none. */
int batches_get_job(struct store *store, const struct batch_record *batch, const char *id,
                    batch_job_function *each, void *context, struct error *err);
/* Whether this is an operator's job that its batch has not started yet. */
bool batches_job_is_queued(struct store *store, const char *key);

enum batch_action {
    BATCH_KEEP,   /* the job exists, and only has to belong to the batch */
    BATCH_CREATE, /* it does not exist yet */
    BATCH_UPDATE, /* it had not started: replace it if its spec has changed, unless it has by now */
    BATCH_REPLACE, /* a different job takes its place, which fails if the old one has run by now */
    BATCH_REMOVE,  /* remove it, unless it has started */
    BATCH_RESUME,  /* queue it again */
    BATCH_RETRY,   /* queue a new attempt */
    BATCH_REGRADE, /* give a trial the spec's grader, and queue it */
};

struct batch_change {
    enum batch_action action;
    char *id;
    char *spec;      /* JSON */
    bool is_removed; /* set by batches_write */
};

/* Stores the batch's settings and makes the changes, in one transaction. A new job is shared with
 * the group `shared`, which may be NULL. */
int batches_write(struct store *store, const struct config *config,
                  const struct batch_record *batch, struct batch_change *changes, size_t count,
                  const char *shared, struct error *err);
