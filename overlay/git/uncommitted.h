/* Finds the files in which a snapshot of a checkout differs from its HEAD. `git status` would run
 * the filters that the repository's config names, so this compares object ids itself. */
#pragma once
#include "overlay/snapshot.h"

/* Blocks. Returns {"count", "paths"}, with only the first few paths, as the job's log stores it.
 * Returns NULL if finding out would be too expensive or is not possible. The request must have a
 * `stat_cache_folder`, and `key` is its digest. */
cJSON *uncommitted_find(const struct snapshot_request *request, const struct snapshot *snapshot,
                        const struct hash_text *key);
