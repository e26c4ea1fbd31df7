/* An overlay has only git's modes, and shows a move as a deletion and an addition. This finds the
 * moves, so that a private file stays private under its new name. */
#pragma once
#include "overlay/apply_journal.h"
#include "overlay/overlay.h"

/* Makes each step that writes a moved file keep the permissions that it had at its old path. */
void moves_keep_permissions(struct journal *journal, int root, const struct overlay *overlay,
                            struct blobs *blobs);
