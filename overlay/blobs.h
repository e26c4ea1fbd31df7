/* The interface to file contents that are stored by their hash. The store implements it, and so
 * does memory_blobs.h. */
#pragma once
#include "base/error.h"
#include "base/hash.h"

struct blob {
    struct hash hash;
    struct buf content;
};

/* All calls block. */
struct blobs {
    /* Replaces the content of `out`. Fails with ERR_NOT_FOUND if there is no such blob. */
    int (*get)(struct blobs *self, const struct hash *hash, struct buf *out, struct error *err);
    int (*put)(struct blobs *self, const struct blob *items, size_t count, struct error *err);
    /* Optional. Fills in the contents of as many items as it can in one round trip, and leaves the
     * others empty. */
    int (*get_some)(struct blobs *self, struct blob *items, size_t count, struct error *err);
};

/* Loads each item's content, given its hash. */
int blobs_get_many(struct blobs *blobs, struct blob *items, size_t count, struct error *err);

/* Stores the content, and sets *hash. */
int blobs_put_one(struct blobs *blobs, const struct buf *content, struct hash *hash,
                  struct error *err);

/* Collects small blobs so that they are stored in few writes. With NULL for `blobs` it only
 * computes hashes. */
struct blob_batch {
    struct blobs *blobs;
    struct blob *items;
    size_t count, bytes;
};

/* Takes ownership of `content`, and sets *hash. */
int blob_batch_add(struct blob_batch *batch, struct buf *content, struct hash *hash,
                   struct error *err);
int blob_batch_flush(struct blob_batch *batch, struct error *err);
void blob_batch_release(struct blob_batch *batch);
