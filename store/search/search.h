/* Full-text search of the jobs' conversations. The index is brought up to date by whoever searches,
 * in short transactions, so that a running job never does any of that work. */
#pragma once
#include <stdatomic.h>

#include "store/store.h"

#define MAX_SEARCH_RESULTS 100

struct search_request {
    const char *user;   /* NULL is the operator */
    const char *query;  /* words and "phrases", all of which a job must have */
    const char *except; /* a job's key, or NULL */
    const char *scope;  /* with `except`: the project that this job may search */
    int64_t limit;
    const atomic_bool *cancelled; /* may be NULL */
};

/* Puts "results" in `answer`, the best first: {"id", "owner", "task", "status", "created",
 * "snippet"}. It adds "partial" if some jobs are still to be indexed. Blocks. */
int store_search(struct store *store, const struct search_request *request, cJSON *answer,
                 struct error *err);
/* Takes a job out of the index. The next search reads its log again. */
void search_forget_job(struct store *store, struct connection *writing, const char *key);
/* Drops what the index still has of removed jobs. */
void search_purge(struct store *store, struct connection *writing);
