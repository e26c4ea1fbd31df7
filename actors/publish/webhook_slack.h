/* Turns a notification into a message for Slack's incoming webhooks. */
#pragma once
#include "config/config.h"

/* `notification` is the JSON that other webhooks get. */
char *webhook_slack_message(const char *notification, const struct config *config);
/* Reads the URL of an entry of "webhooks", and blocks. The caller frees it. It is a secret. */
char *webhook_slack_url(const cJSON *webhook, const atomic_bool *cancelled, struct error *err);
