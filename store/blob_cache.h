/* The blob store as one call of a file tool sees it. Small blobs that the call writes are held
 * here, and are stored in the same transaction as its result. Small blobs that were used recently
 * are read from memory. */
#pragma once
#include "store/store.h"

struct blob_cache {
    struct blobs blobs;
    struct store *store;
    struct blob_batch unstored;
};

void blob_cache_init(struct blob_cache *blob_cache, struct store *store);
/* Writes the held blobs to the store now. Blocks. */
int blob_cache_flush(struct blob_cache *blob_cache, struct error *err);
/* Moves the held blobs into an append. */
void blob_cache_move_to(struct blob_cache *blob_cache, struct append *append);
void blob_cache_release(struct blob_cache *blob_cache);
