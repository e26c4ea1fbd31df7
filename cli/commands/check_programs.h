#pragma once
#include "config/config.h"

/* A warning for each program that git's work or the config's VMs need, and this machine lacks. */
cJSON *check_programs(const struct config *config);
