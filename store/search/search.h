/* Full-text search of jobs' conversations. Each search first updates the index, in short
 * transactions, so that running jobs do no indexing. */
#pragma once
#include <stdatomic.h>

#include "store/store.h"

#define MAX_SEARCH_RESULTS 100

struct search_request {
    const char *user;   /* NULL is the operator */
    const char *query;  /* words and "phrases", all of which a job must have */
    const char *except; /* the key of the job that is searching, or NULL */
    const char *scope;  /* with `except`: the project that this job may search */
    int64_t limit;
    const atomic_bool *cancelled; /* may be NULL */
};

/* Sets "results" in `answer`, best first, each as {"id", "owner", "task", "status", "created",
 * "snippet"}. Also sets "partial" if some jobs are not indexed yet. Blocks. */
int store_search(struct store *store, const struct search_request *request, cJSON *answer,
                 struct error *err);
/* Removes a job from the index. The next search reads its log again. */
void search_forget_job(struct store *store, struct connection *writing, const char *key);
/* Drops any remains of removed jobs from the index. */
int search_purge(struct store *store, struct error *err);
