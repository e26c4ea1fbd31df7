/* What a job did before `send --apply` or `send -C` made that work a part of its base. */
#pragma once
#include "overlay/memory_blobs.h"
#include "overlay/overlay.h"
#include "store/job/state.h"

/* Builds the overlay of the work on earlier base `number` (from 1), as far as the current base
 * still contains it. Applied in order, these overlays lead to the current base without the user's
 * own edits. The overlay's notes have "count", the number of earlier bases, and this base's
 * "base_commit". A number past the last gives an empty overlay. `pool` must fall back to the store,
 * and receives the merged contents. */
int earlier_work_overlay(const struct job_state *state, size_t number, struct memory_blobs *pool,
                         struct overlay *overlay, struct error *err);
