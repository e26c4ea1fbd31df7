/* Makes the mounts of a sandbox that bubblewrap cannot: overlays, and covers over withheld
 * files. */
#pragma once
#include <stdbool.h>
#include <sys/types.h>

/* `mount_args` is a series of triples: "bind FROM TO", "setting FROM TO", "withhold FILE -", or
 * "KIND TARGET UPPER", where KIND is one of the BOX_LAYER_ kinds. A layer's changes go to UPPER in
 * BOX_LAYERS. The Nth layer that is not BOX_LAYER_SAVED is read from BOX_LOWER/N. A layer is copied
 * instead if `may_mount` is false or the kernel refuses. Errors are printed on stderr. */
int box_mounts_make(char **mount_args, uid_t user, bool may_mount);
bool box_mounts_have_layer(char **mount_args);
