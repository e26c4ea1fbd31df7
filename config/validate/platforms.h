/* Validates the settings that say where a model is hosted and how to authenticate to it. */
#pragma once
#include "base/json.h"

/* The error's cause starts with the key's path within the entry. */
int config_check_platform(const cJSON *model, struct error *err);
/* Gives each Bedrock model that has no credentials the API key in the environment, as AWS's SDKs
 * do. */
void config_add_bedrock_keys(const cJSON *models);
