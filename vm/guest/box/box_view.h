/* Gives a sandbox its copy-on-write view of the snapshot that it starts from, whose layers are at
 * BOX_SAVED_LAYER. Each `upper` is a path in BOX_LAYERS. Failures return -1 and set errno. */
#pragma once
#include <stdbool.h>

/* Returns true if the snapshot has a layer for this folder. */
bool box_view_is_saved(const char *upper);
/* Mounts an overlay of `upper`, the snapshot's layers and `bottom`, which may be NULL. */
int box_view_mount(const char *target, const char *upper, const char *bottom);
/* Makes `target`, where `upper` is mounted, show the snapshot's files too. They are copied if
 * `may_mount` is false or the kernel refuses an overlay. */
int box_view_restore(const char *target, const char *upper, bool may_mount);
/* Notes for snapshots that a folder was copied instead of mounted. */
int box_view_mark_copied(const char *upper);
