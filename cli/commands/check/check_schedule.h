/* For `reins check`: whether a schedule of the config could start its job now. */
#pragma once
#include "config/config.h"
#include "store/store.h"

/* Returns a description of the next run, which the caller frees, or NULL. */
char *check_schedule(struct store *store, const struct config *config, const cJSON *entry,
                     struct error *err);
/* Whether the "user" of a schedule or a hook may run its "agent" on the project, which may be NULL,
 * and "share" the job. */
int check_user_rights(struct store *store, const struct config *config, const cJSON *entry,
                      const char *project, struct error *err);
