/* One agent continuing what another has finished: within a job, through an agent's "then", or as a
 * new job, through --after. */
#pragma once
#include "config/config.h"
#include "config/job_spec.h"
#include "store/job/state.h"

/* Returns the message that tells the next agent about the earlier one's work. */
char *follow_up_briefing(const struct job_state *earlier);
/* Copies into `spec` the project of the job with this key, which must have ended. Blocks. */
int follow_up_set_project(struct store *store, const char *key, struct job_spec *spec,
                          struct error *err);

/* Stores a job for a process to run later. If its spec has "after", it starts with the base and the
 * overlay of that job. Returns 1, 0 if the key is taken, or -1. Blocks. */
int follow_up_create(struct store *store, const struct config *config, const char *key,
                     const struct job_spec *spec, const char *shared, struct error *err);
