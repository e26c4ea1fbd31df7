/* The blobs as one call of a file tool sees them. The small ones that it writes stay here, to go to
 * the store with its result. Small ones that calls have lately used are not asked of the store. */
#pragma once
#include "store/store.h"

struct blob_cache {
    struct blobs blobs;
    struct store *store;
    struct blob_batch unstored;
};

void blob_cache_init(struct blob_cache *blob_cache, struct store *store);
/* For a caller who needs them in the store now. It blocks. */
int blob_cache_store(struct blob_cache *blob_cache, struct error *err);
void blob_cache_hand_to(struct blob_cache *blob_cache, struct append *append);
void blob_cache_release(struct blob_cache *blob_cache);
