/* The settings that say where a model is and how to sign in to it. */
#pragma once
#include "base/json.h"

/* An error's cause begins with the path of the key, from the entry on. */
int config_check_platform(const cJSON *model, struct error *err);
/* As AWS's SDKs do, gives Bedrock models with no credentials the API key in the environment. */
void config_add_bedrock_keys(const cJSON *models);
