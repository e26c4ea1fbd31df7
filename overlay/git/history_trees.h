/* Keeps a history usable when some blobs are omitted. Each tree that refers to such a blob gets a
 * replace ref to a copy without that entry. Commits keep their ids, and `git log -p`, `blame` and
 * `bisect` see a history in which those versions never existed. */
#pragma once
#include "base/map.h"
#include "overlay/git/history_pack.h"

/* Blocks. Writes HISTORY_TREES_PACK, and adds the replace refs to `refs` in the format of
 * packed-refs. */
int history_trees_write(const struct history_pack *pack, const struct history_objects *objects,
                        const struct map *omitted, struct buf *refs, struct error *err);
