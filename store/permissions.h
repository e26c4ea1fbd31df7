/* Decides which of the config's projects, agents and VMs a user may use. */
#pragma once
#include "config/config.h"
#include "store/users.h"

/* Adds the names of the entries in a config section that the caller may use. */
void permissions_list(const struct config *config, const struct caller *caller, const char *section,
                      struct list *names);
/* Fails with ERR_DENIED unless the caller may run this agent, and those that follow it, on this
 * project. `project` is NULL for an upload. Blocks. */
int permissions_check(struct store *store, const struct config *config, const struct caller *caller,
                      const char *agent, const char *project, struct error *err);
/* Like permissions_check, for a stored job's summary. */
int permissions_check_job(struct store *store, const struct config *config,
                          const struct caller *caller, const cJSON *summary, struct error *err);
