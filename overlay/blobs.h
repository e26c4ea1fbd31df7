/* The interface to file contents that are stored by their hash. The store implements it, and so
 * does memory_blobs.h. */
#pragma once
#include "base/error.h"
#include "base/hash.h"

/* A blob above this size is stored in chunks, and is read and written in pieces of about this size.
 * See blob_reader.h and blob_writer.h. */
#define LARGE_BLOB MIB

struct blob_reader;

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
    /* Optional. Succeeds or fails as `get` would, without reading the content. */
    int (*check)(struct blobs *self, const struct hash *hash, struct error *err);

    /* The rest is optional, and only for large blobs. Without it they are held in memory whole. */
    struct blob_reader *(*open)(struct blobs *self, const struct hash *hash, struct error *err);
    /* Stores a blob whose chunks have been put. `chunks` is their hashes, one after another. */
    int (*put_chunked)(struct blobs *self, const struct hash *hash, size_t size,
                       const struct buf *chunks, struct error *err);
    /* For a destination that takes no chunks, but can take the bytes as they are read. */
    int (*put_stream)(struct blobs *self, const struct hash *hash, size_t size,
                      struct blob_reader *reader, struct error *err);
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
