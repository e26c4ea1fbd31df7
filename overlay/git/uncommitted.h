/* Finds the files in which a snapshot of a checkout differs from its HEAD. `git status` would run
 * the filters that the repository's config names, so this compares object ids itself. */
#pragma once
#include "overlay/snapshot.h"

/* Blocks. Returns {"count", "paths": the first few}, or NULL if it cannot be known cheaply. The
 * request must have a `stat_cache_folder`. */
cJSON *uncommitted_find(const struct snapshot_request *request, const struct snapshot *snapshot);
