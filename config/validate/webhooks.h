/* The rules for hooks, webhooks and publishing. An error's cause goes on from the entry's name. */
#pragma once
#include "config/config.h"

int config_check_hook(const struct config *config, const cJSON *hook, struct error *err);
int config_check_webhook(const struct config *config, const cJSON *webhook, struct error *err);
int config_check_notify(const struct config *config, const cJSON *agent, struct error *err);
/* That a member, if it is there, is an http or https URL. */
int config_check_url(const cJSON *entry, const char *key, struct error *err);
