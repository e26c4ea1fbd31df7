/* Decides which blobs of a history are credentials, which must stay out of the sandbox.
 *
 * Whether a blob is omitted depends on the commit and on the job's base, but the layers of a chain
 * are shared. So no layer has a blob that might be omitted: a suspect. A chain lists each suspect
 * once for each name that it has had:
 *   "id", "path"  the blob, and its name in the repository
 *   "hash"        of the content; absent if a partial clone lacks the blob
 *   "has"         "secret" or "key", if the content has one
 *   "layer"       the first layer with a commit that has it under this name */
#pragma once
#include "overlay/git/history_chain.h"

/* The commits that a new layer adds to a chain. */
struct history_range {
    const char *tip;
    char *revisions;    /* the range, as an argument for git */
    struct buf listing; /* "ID" or "ID NAME" for each new object that is present */
    size_t bytes;       /* the uncompressed size of those objects */
    bool is_partial;    /* some of its objects are missing */
};

/* Blocks. Checks the range, sets its size, and adds its suspects to the chain. Returns a
 * history_outcome or -1. */
int history_filter_range(const struct history_task *task, struct history_chain *chain,
                         struct history_range *range, struct error *err);
void history_filter_drop_suspects(struct buf *listing, const cJSON *suspects);
