/* The part of `reins check` that is about the confinement of reins itself. */
#pragma once
#include "cli/context.h"

/* Returns {"what", "name", "warning", "detail"} for each part of the confinement, and for each key
 * file that others can read. */
cJSON *check_confinement(const struct context *context, const char *state);
