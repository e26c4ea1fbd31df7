#pragma once
#include "base/map.h"

/* Reads variables in the syntax of systemd's EnvironmentFile. Maps each name to its value, which
 * the caller frees. */
void environment_file_parse(const char *text, struct map *variables);
