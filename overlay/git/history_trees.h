/* Makes a history usable that lacks some blobs. Each tree that names one gets a replace ref to a
 * copy without that entry, so commits keep their ids, and `git log -p`, `blame` and `bisect` see a
 * history in which those versions never existed. */
#pragma once
#include "base/map.h"
#include "overlay/git/history_pack.h"

/* Blocks. Writes HISTORY_TREES_PACK, and adds the replace refs to `refs` as in packed-refs. */
int history_trees_write(const struct history_pack *pack, const struct history_objects *objects,
                        const struct map *omitted, struct buf *refs, struct error *err);
