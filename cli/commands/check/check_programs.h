/* The part of `reins check` that looks for the programs that reins needs. */
#pragma once
#include "config/config.h"

/* Returns a warning for each missing program: git, and those that the config's VMs need. */
cJSON *check_programs(const struct config *config);
