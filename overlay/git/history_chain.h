/* Packs the history of a commit as a chain of layers, so that a later commit can reuse them. Each
 * layer is one pack, and ends at a commit, its tip. A layer and those before it have exactly the
 * objects that lead to its tip, except for the suspects (see history_filter.h). Each layer is at
 * least twice as large as the next, so there are few of them.
 *
 * A chain is a JSON object:
 *   "layers"    an array, oldest first, of objects with
 *                 "tip", "pack"
 *                 "bytes"    the uncompressed size of its objects
 *                 "shallow"  identifies where the clone's history was cut off
 *                 "partial"  only if objects were missing; identifies what the clone had fetched
 *   "suspects"  see history_filter.h
 *   "refused"   only if the history cannot be packed: like a layer, but with an "outcome" in place
 *               of the pack. That holds for every later commit too. */
#pragma once
#include "overlay/git/history_pack.h"

struct history_chain {
    cJSON *json;
    struct pack_index *indexes; /* one for each layer */
    size_t count;
};

/* Blocks. Makes the chain of the task's commit from the longest part of a cached chain that leads
 * to it. Returns a history_outcome or -1. The caller releases the chain, after a failure too. */
int history_chain_build(struct history_chain *chain, const struct history_task *task,
                        struct error *err);
/* Returns the number of the layer that has the object, or chain->count. */
size_t history_chain_find(const struct history_chain *chain, const char *id);
/* Returns true if the source is a partial clone that lacks some of the objects. */
bool history_chain_is_partial(const struct history_chain *chain);
void history_chain_release(struct history_chain *chain);
