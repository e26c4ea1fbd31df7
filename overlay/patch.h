/* Formats an overlay as a patch for `git apply`. Its paths start at the top of the repository, and
 * no git setting affects it. */
#pragma once
#include "overlay/overlay.h"

/* Writes to `fd`, one file at a time. If `stats` is an array, it gets
 * {"path", "op", "added", "removed", "binary"} for each file. */
int patch_write(int fd, const struct overlay *overlay, struct blobs *blobs, cJSON *stats,
                struct error *err);
/* Only fills `stats`. */
int patch_stats(const struct overlay *overlay, struct blobs *blobs, cJSON *stats,
                struct error *err);
/* Stores the patch as a blob, and describes it in *patch. Its mode is 0 if it is too large. */
int patch_store(const struct overlay *overlay, struct blobs *blobs, struct entry *patch,
                struct error *err);
/* Like patch_write, but appends to `out`. With `only_utf8`, a file that is not UTF-8 gets a binary
 * hunk, so that the patch can be a JSON string. */
int patch_text(struct buf *out, const struct overlay *overlay, struct blobs *blobs, bool only_utf8,
               cJSON *stats, struct error *err);
