/* Validates hooks, schedules, webhooks and an agent's "notify". An error's cause starts with the
 * key's path within the entry. */
#pragma once
#include "config/config.h"

int config_check_hook(const struct config *config, const cJSON *hook, struct error *err);
int config_check_schedule(const struct config *config, const cJSON *schedule, struct error *err);
int config_check_webhook(const struct config *config, const cJSON *webhook, struct error *err);
int config_check_notify(const struct config *config, const cJSON *agent, struct error *err);
/* Checks that `key`, if it is present, is an http or https URL that would not expose a password. */
int config_check_url(const cJSON *entry, const char *key, struct error *err);
