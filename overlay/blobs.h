/* Where contents live, by their hash. The store is one such place, and a pool in memory another. */
#pragma once
#include "base/error.h"
#include "base/hash.h"

struct blob {
    struct hash hash;
    struct buf content;
};

/* All calls block. */
struct blobs {
    /* Replaces what `out` holds. ERR_NOT_FOUND if there is no such blob. */
    int (*get)(struct blobs *self, const struct hash *hash, struct buf *out, struct error *err);
    int (*put)(struct blobs *self, const struct blob *items, size_t count, struct error *err);
    /* May be NULL. Fills the empty contents of as many as it can, in one go. */
    int (*get_some)(struct blobs *self, struct blob *items, size_t count, struct error *err);
};

/* Replaces each item's content by its hash. */
int blobs_get_many(struct blobs *blobs, struct blob *items, size_t count, struct error *err);

int blobs_put_one(struct blobs *blobs, const struct buf *content, struct hash *hash,
                  struct error *err);

/* Gathers small blobs into few writes. With NULL for `blobs` it only hashes. */
struct blob_batch {
    struct blobs *blobs;
    struct blob *items;
    size_t count, bytes;
};

/* Takes the content. */
int blob_batch_add(struct blob_batch *batch, struct buf *content, struct hash *hash,
                   struct error *err);
int blob_batch_flush(struct blob_batch *batch, struct error *err);
void blob_batch_release(struct blob_batch *batch);
