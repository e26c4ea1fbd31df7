/* The mounts of a local box that bubblewrap cannot make. */
#pragma once
#include <stdbool.h>
#include <sys/types.h>

/* `orders` is a series of "bind FROM TO", "withhold FILE -" and "KIND TARGET STORAGE", where KIND
 * is a BOX_LAYER_ name. Layer N is read from BOX_LOWER/N, and written to STORAGE in BOX_LAYERS.
 * Without `may_mount`, or where the kernel refuses, a layer is a copy. It prints why it fails. */
int box_mounts_make(char **orders, uid_t user, bool may_mount);
bool box_mounts_have_layer(char **orders);
