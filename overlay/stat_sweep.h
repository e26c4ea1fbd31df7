/* Compares each file of a stat cache with the disk. This is nearly all that a scan of an unchanged
 * project costs, so a large one is split among a few threads. */
#pragma once
#include "overlay/stat_cache.h"

/* Blocks. Adds the paths that may have changed, in order. `root` is the project's folder. The list
 * is incomplete if the call was cancelled. */
void stat_sweep(const struct stat_cache *stat_cache, int root, const atomic_bool *cancelled,
                struct list *changed);
