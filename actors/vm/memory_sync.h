/* The copy of /memories and /skills on a VM. Before a call, what differs from the store goes down,
 * each file with its version. After it, the guest reports what was read and changed, each with the
 * version that it had. So a report says all that is needed to judge it, also after a restart.
 * The steps block. */
#pragma once
#include "store/memory/view.h"

struct mirror {
    struct memory_view held; /* what the VM has; with no spaces if that is not known */
    struct list odd;         /* paths that commands have changed since */

    /* For one call. */
    struct memory_context *pass;
    bool is_planned, is_whole, has_news;
    struct list sends;
    size_t sent;
    struct buf report;
    cJSON *event; /* out: fields for the log */
    struct buf note;
};

/* Adds the next frame, if there is one. Gives 1 when there are no more. */
int mirror_fill(struct mirror *mirror, struct buf *frames, uint32_t id, uint32_t epoch,
                struct error *err);
/* Stores the changes in the `report`. ERR_GONE if it makes no sense. */
int mirror_absorb(struct mirror *mirror, struct error *err);
/* Drops what was for one call. */
void mirror_end(struct mirror *mirror);
void mirror_free(struct mirror *mirror);
