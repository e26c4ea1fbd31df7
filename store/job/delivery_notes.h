/* What a job knows about its changes that their bytes do not show, for the checks at delivery. */
#pragma once
#include "overlay/overlay.h"
#include "store/job/state.h"

/* Lists in the overlay's notes the files that may be unsafe to deliver. Blocks. */
int delivery_notes_add(struct overlay *overlay, const struct job_state *state, struct blobs *blobs,
                       struct error *err);
