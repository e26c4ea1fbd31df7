/* A pool of blobs for commands that have no store. Small contents are kept in memory up to a
 * budget. Others are read again from the zip or the file that they came from. It is not
 * thread-safe. */
#pragma once
#include <zip.h>

#include "base/map.h"
#include "overlay/blobs.h"

struct memory_blobs {
    struct blobs blobs;     /* first, so that its functions can cast to the pool */
    struct blobs *fallback; /* asked for blobs that the pool lacks, or NULL */
    struct map items;
    size_t bytes_held;
    zip_t **zips;
    size_t zip_count;
};

void memory_blobs_init(struct memory_blobs *pool);
/* Takes ownership of the zip, and closes it when the pool is released. */
void memory_blobs_keep_zip(struct memory_blobs *pool, zip_t *zip);
/* Adds a zip entry to the pool. It reads the whole entry, to check it and to compute its hash. */
int memory_blobs_add_entry(struct memory_blobs *pool, zip_t *zip, zip_uint64_t index,
                           struct hash *hash, uint32_t *size, struct error *err);
/* Adds a large file without reading it. Takes ownership of `fd`. `path` is for errors. */
void memory_blobs_add_file(struct memory_blobs *pool, int fd, const char *path,
                           const struct hash *hash, size_t size);
void memory_blobs_release(struct memory_blobs *pool);
