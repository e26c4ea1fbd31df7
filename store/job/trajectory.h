#pragma once
#include "store/job/state.h"

/* A job's last attempt in ATIF, from its log, so with all that compaction took out. Blocks. */
cJSON *trajectory_make(struct store *store, const char *key, const struct job_state *state,
                       bool is_for_others, struct error *err);
