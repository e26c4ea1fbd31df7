/* Measures what the store keeps for a user. These functions block. */
#pragma once
#include "store/users.h"

/* In bytes. */
struct storage_use {
    int64_t jobs;        /* their logs, files and waiting messages; see job_size.h */
    int64_t projects;    /* the files of the uploads and repositories that those jobs began with */
    int64_t clones;      /* of those repositories */
    int64_t memories;    /* every version of a memory or a skill that the user has written */
    int64_t objects;     /* what they have made through the Managed Agents API, with its files */
    int64_t all_uploads; /* whether or not a job has them */
};

/* Sets `projects` only to an upper bound, which is much quicker to find. */
int storage_estimate(struct store *store, const struct caller *user, struct storage_use *use,
                     struct error *err);
/* Adds the hashes of the trees that the user's jobs hold, sorted. */
int storage_list_trees(struct store *store, const struct caller *user, struct list *trees,
                       struct error *err);
/* Sets *bytes to the size of the trees' files, with each content counted once. */
int storage_measure_trees(struct store *store, const struct list *trees, int64_t *bytes,
                          struct error *err);
/* Returns what counts against the quota. */
int64_t storage_total(const struct storage_use *use);
/* Returns the uploads that no job has, and that are still stored. */
int64_t storage_unused_uploads(const struct storage_use *use);

struct uploaded_files {
    size_t count;  /* of the files */
    int64_t bytes; /* of the files and the skills */
};

/* Counts what the account has uploaded through the Managed Agents API. */
struct uploaded_files storage_count_files(struct connection *reading, const char *account);

/* Adds {"id", "bytes"} for the user's largest jobs, each with its subagents. */
int storage_list_largest(struct store *store, const char *user, cJSON *jobs, struct error *err);
/* Adds the names of the clones that jobs hold to a set. */
int storage_list_clones(struct store *store, struct map *names, struct error *err);
int storage_list_users(struct store *store, struct list *users, struct error *err);
