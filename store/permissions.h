/* Which projects, agents and VMs of the config a user may use. */
#pragma once
#include "config/config.h"
#include "store/users.h"

/* Adds the names in a section that are open to the caller. */
void permissions_list(const struct config *config, const struct caller *caller, const char *section,
                      struct list *names);
/* ERR_DENIED unless the caller may run a job of this agent on this project, which is NULL for an
 * upload. It blocks. */
int permissions_check(struct store *store, const struct config *config, const struct caller *caller,
                      const char *agent, const char *project, struct error *err);
/* The same for a stored job, by its summary. */
int permissions_check_job(struct store *store, const struct config *config,
                          const struct caller *caller, const cJSON *summary, struct error *err);
