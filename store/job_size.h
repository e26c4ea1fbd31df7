/* How much a user's job makes the store keep. A job's own bytes are its events and the files that
 * they name. Its holdings are what several jobs can share: the trees of uploads and of the user's
 * repositories, and the clones of those repositories. */
#pragma once
#include "store/store.h"

/* The folder in the state folder that has a folder of clones for each user. */
#define USER_CLONES "clones/users"

/* Returns the job's own bytes in these events. It is 0 for the operator's job. */
int64_t job_size_of_events(const char *key, const struct event *events, size_t count);
/* Records the holdings that an event names. It waits for no result. */
void job_size_write_holdings(struct connection *writing, const char *key,
                             const struct event *event);
/* Returns a clone's path below USER_CLONES, or NULL if `path` is elsewhere. */
const char *job_size_clone_name(const char *path);

/* Counts the jobs that were stored before jobs had a size. Blocks. */
int job_size_count_old(struct store *store, const atomic_bool *cancelled, struct error *err);
