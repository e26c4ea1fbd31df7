/* Decides which blobs of a history are credentials, and so stay out of its pack. */
#pragma once
#include "base/map.h"
#include "overlay/git/history_pack.h"

/* Blocks. Returns a history_outcome or -1. Fills the set `omitted` with blob ids, and writes
 * HISTORY_VERDICTS if any blob is a credential. */
int history_filter(const struct history_pack *pack, const struct history_objects *objects,
                   struct map *omitted, struct error *err);
/* Whether the verdicts in the pack's folder also hold for the pack's base. */
bool history_filter_is_current(const struct history_pack *pack);
/* Adds the paths of the files of which the pack in that folder lacks a version. */
void history_filter_list_omitted(const struct history_pack *pack, struct list *paths);
