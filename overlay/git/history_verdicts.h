/* Decides which suspects (see history_filter.h) one job does not get. A credential's blob is kept
 * if the job's base has the same content anyway, as with a tracked test key or a file that the user
 * has included. */
#pragma once
#include "overlay/git/history_internal.h"

/* Blocks. Adds the ids of the blobs to omit to the set `omitted`, and sets these keys of `entry`:
 *   "credentials"  the content hashes of all credentials, sorted and joined
 *   "in_base"      for each of them, "+" if the base has it and "-" if not
 *   "omitted"      names the files that have an omitted version, if there are any */
int history_verdicts_make(const struct history_task *task, const cJSON *suspects, cJSON *entry,
                          struct map *omitted, struct error *err);
/* Returns true if the decisions in a cached entry are also right for this base. */
bool history_verdicts_hold(const cJSON *entry, const struct tree *base);
