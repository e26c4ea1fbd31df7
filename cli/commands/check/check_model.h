/* The part of `reins check` that tries a model. */
#pragma once
#include "cli/context.h"

/* Takes a model through one tool call, and adds to `finding` what works: "detail" in words, and
 * "tools", "thinking", "caching", "usage", "priced", "context" and "warning". */
int check_model(struct context *context, cJSON *model, cJSON *finding, struct error *err);
