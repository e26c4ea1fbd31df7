#pragma once
#include "cli/context.h"

/* Gives {"what", "name", "warning", "detail"} for each part of the confinement, and for each key
 * that others can read. */
cJSON *check_confinement(const struct session *session);
