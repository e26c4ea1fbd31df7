/* Stores a blob that arrives in pieces. A large one is cut into chunks at places that depend only
 * on the bytes nearby. Two versions of a file therefore share all chunks but those around a change,
 * even if bytes were inserted. Each chunk is an ordinary blob. Every function may block. */
#pragma once
#include "overlay/blob_reader.h"

#define MIN_CHUNK (16 * KIB)
#define MAX_CHUNK (256 * KIB)

/* Returns the size of the first chunk. `size` must be at least MAX_CHUNK, unless the content ends
 * there. */
size_t blob_chunk_size(const char *bytes, size_t size);

/* A zeroed struct is ready for use. */
struct blob_writer {
    struct buf pending; /* the bytes that are in no chunk yet: all of a small blob */
    struct buf chunks;  /* the hashes of the chunks so far */
    struct hasher hasher;
    size_t size;
};

/* Chunks and small blobs go to `batch`, which must be the same in every call. */
int blob_writer_add(struct blob_writer *writer, struct blob_batch *batch, const char *bytes,
                    size_t size, struct error *err);
/* Sets *hash, and resets the writer. The caller must still flush the batch. */
int blob_writer_finish(struct blob_writer *writer, struct blob_batch *batch, struct hash *hash,
                       struct error *err);
void blob_writer_release(struct blob_writer *writer);

/* Like blob_batch_add, for content that is in a file. */
int blob_batch_add_file(struct blob_batch *batch, const struct file_range *file, struct hash *hash,
                        struct error *err);
/* Stores what `reader` returns, which must have this hash and size, and closes the reader. It may
 * be NULL, after a failure that has filled `err`. */
int blobs_put_stream(struct blobs *blobs, const struct hash *hash, size_t size,
                     struct blob_reader *reader, struct error *err);
/* Stores a large blob that is in memory. `blobs` must have put_chunked. */
int blobs_put_large(struct blobs *blobs, const struct blob *blob, struct error *err);
