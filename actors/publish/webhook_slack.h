/* Turns a notification into a message for Slack's incoming webhooks. */
#pragma once
#include "config/config.h"

/* `notification` is the JSON that other webhooks get. */
char *webhook_slack_message(const char *notification, const struct config *config);
