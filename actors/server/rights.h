/* Which projects, agents and VMs of the config a user may use. */
#pragma once
#include "actors/store/people.h"
#include "config/config.h"

/* Adds the names in a section that are open to the caller. */
void rights_list(const struct config *config, const struct caller *caller, const char *section,
                 struct list *names);
/* ERR_DENIED unless the caller may run a job of this agent on this project, which is NULL for an
 * upload. It blocks. */
int rights_check(struct store *store, const struct config *config, const struct caller *caller,
                 const char *agent, const char *project, struct error *err);
/* The same for a stored job, by its summary. */
int rights_check_job(struct store *store, const struct config *config, const struct caller *caller,
                     const cJSON *summary, struct error *err);
