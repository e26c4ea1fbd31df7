/* Line diffs, and finding out which hunks of a change a text has already. */
#pragma once
#include "base/buf.h"

/* How many lines of `old` are still in `new`, in percent. */
int hunks_percent_kept(const struct buf *old, const struct buf *new);

/* Whether `current` looks more like `after` than like `before`. */
bool hunks_resembles_after(const struct buf *before, const struct buf *after,
                           const struct buf *current);

/* Adds to `out` the text `before`, with those hunks of the change to `after` that `current` has.
 * `merges` is whether a plain three-way merge of the three has no conflict. Returns false if
 * `current` has most of a hunk but not all, so that merging might repeat it. */
bool hunks_take_present(const struct buf *before, const struct buf *after,
                        const struct buf *current, bool merges, struct buf *out);
