/* Keeps a history usable when some blobs are omitted. Each tree that refers to such a blob gets a
 * replace ref to a copy without that entry. Commits keep their ids, and `git log -p`, `blame` and
 * `bisect` see a history in which those versions never existed. */
#pragma once
#include "overlay/git/history_internal.h"

/* Blocks. Rewrites the trees among `ids`, which has one object per line. Fills `pack` with a pack
 * of the copies, and `refs` with the replace refs in the format of packed-refs. */
int history_trees_rewrite(const struct history_task *task, const char *ids,
                          const struct map *omitted, struct buf *pack, struct buf *refs,
                          struct error *err);
