/* Decides which blobs of a history are credentials, which must stay out of its pack. */
#pragma once
#include "base/map.h"
#include "overlay/git/history_pack.h"

/* Blocks. Returns a history_outcome or -1. Adds the ids of the blobs to omit to the set `omitted`,
 * and writes the file HISTORY_VERDICTS if any blob is a credential. */
int history_filter(const struct history_pack *pack, const struct history_objects *objects,
                   struct map *omitted, struct error *err);
/* Returns true if the decisions that are cached in the pack's folder are also right for this job's
 * base. */
bool history_filter_is_current(const struct history_pack *pack);
/* Adds the path of each file that has a version omitted from the cached pack. */
void history_filter_list_omitted(const struct history_pack *pack, struct list *paths);
