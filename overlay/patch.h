/* An overlay as a patch for `git apply`. No git setting has a say in it. */
#pragma once
#include "overlay/overlay.h"

/* Writes to `fd`, one file at a time; -1 writes nothing. If `stats` is an array, it gets
 * {"path", "op", "added", "removed", "binary"} for each file. */
int patch_write(int fd, const struct overlay *overlay, struct blobs *blobs, cJSON *stats,
                struct error *err);
