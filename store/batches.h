/* A batch is a named set of jobs that share a number of slots and a spending limit. Its key is its
 * name, or "@ACCOUNT/NAME" on a server. These functions block. */
#pragma once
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
/* Adds what all of the batch's jobs have cost, over all their attempts. */
int batches_spent(struct store *store, const struct batch_record *batch, double *usd,
                  struct error *err);
