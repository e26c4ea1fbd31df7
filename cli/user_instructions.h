/* Reads the user's own AGENTS.md, which lies beside their config and applies to all their jobs. */
#pragma once
#include "base/json.h"

/* Sets "instructions" in a request's parameters, if there are any. */
int user_instructions_add(cJSON *params, struct error *err);
