/* One agent going on with what another has finished: by an agent's "then", within the job, or as a
 * new job that comes after it. */
#pragma once
#include "config/config.h"
#include "store/job/state.h"

/* What the next agent is told of the earlier one's work. */
char *follow_up_briefing(const struct job_state *earlier);
/* Gives a spec the project of the job with this key, which must have ended. It blocks. */
int follow_up_set_project(struct store *store, const char *key, cJSON *spec, struct error *err);

/* Stores a job, for a process to run later. With "after" in its spec, it has the base and the
 * overlay of that job. Gives 1, or 0 if the key is taken. It blocks. */
int follow_up_create(struct store *store, const struct config *config, const char *key,
                     const cJSON *spec, const char *shared, struct error *err);
