/* What a job did before `send --apply` or `send -C` made that work a part of its base. */
#pragma once
#include "overlay/memory_blobs.h"
#include "overlay/overlay.h"
#include "store/job/state.h"

/* The work on the job's earlier base `number`, from 1, as far as the present base still has it.
 * Applied in order, these overlays lead up to the present base, less the user's own edits. The
 * notes have "count", of the earlier bases, and this one's "base_commit". A number past the last
 * gives no changes. `pool` must fall back on the store, and gets the merged contents. */
int earlier_work_overlay(const struct job_state *state, size_t number, struct pool *pool,
                         struct overlay *overlay, struct error *err);
