/* Makes a commit's entry in the history cache: its chain, and the small files that depend on the
 * tags and on the job. */
#pragma once
#include "overlay/git/history_internal.h"

/* Blocks. The caller holds the folder's lock and has read task->source. Returns the entry, not yet
 * stored, or NULL. Besides the keys of history_cache.h and history_verdicts.h it has
 *   "watched", "stamp"                from the source
 *   "is_partial", "has_replacements"  for the warnings
 *   "parts"  the packs that are not layers, by a hash of what they were made from. Each has a
 *            "pack", and perhaps "refs", the name of a file with lines for packed-refs. */
cJSON *history_build(const struct history_task *task, struct error *err);
/* Returns true if a cached entry is still right for the source repository. Starts no process. */
bool history_build_is_current(const cJSON *entry);
