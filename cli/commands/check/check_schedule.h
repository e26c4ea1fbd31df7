/* For `reins check`: whether a schedule of the config could start its job now. */
#pragma once
#include "config/config.h"
#include "store/store.h"

/* Returns a description of the next run, which the caller frees, or NULL. */
char *check_schedule(struct store *store, const struct config *config, const cJSON *entry,
                     struct error *err);
