/* Compares texts by lines, to find out which hunks of a change a text already contains. */
#pragma once
#include "base/buf.h"

/* Returns the percentage of the lines of `old` that are still in `new`. */
int hunks_percent_kept(const struct buf *old, const struct buf *new);

/* Whether `current` looks more like `after` than like `before`. */
bool hunks_resembles_after(const struct buf *before, const struct buf *after,
                           const struct buf *current);

/* Appends to `out` the text `before`, with those hunks of the change to `after` applied that
 * `current` already contains. `merges_cleanly` says whether a plain three-way merge of the three
 * texts has no conflict. Returns false if `current` has most of a hunk but not all, so that merging
 * might repeat it. */
bool hunks_take_present(const struct buf *before, const struct buf *after,
                        const struct buf *current, bool merges_cleanly, struct buf *out);
