/* trajectory.json: a job in the Agent Trajectory Interchange Format (ATIF). */
#pragma once
#include "store/job/state.h"

/* Returns the job's last attempt. It is read from the log, so it includes what compaction removed.
 * Blocks. */
cJSON *trajectory_make(struct store *store, const char *key, const struct job_state *state,
                       bool is_for_others, struct error *err);
