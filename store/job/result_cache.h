/* Gets a job's result without replaying a long log each time. The result is saved in the store with
 * the position of the last event, and is used for as long as the log ends there. For a job that
 * moves on, state_cache.h keeps the state in memory. */
#pragma once
#include "store/job/state.h"

/* Blocks. Returns what result_make does for the job's whole log, or NULL. Sets *task to a copy of
 * the job's task. */
cJSON *result_cache_get(struct store *store, const char *key, char **task, struct error *err);
/* Blocks. Returns result_make's result for a state that was read up to `cursor`, and saves it if
 * the job has ended and its log is long. */
cJSON *result_cache_make(struct store *store, const char *key, const struct job_state *state,
                         const struct log_cursor *cursor);
