/* Blobs for commands that have no store: in memory or, past a budget, left in the zip that they
 * came from. For one thread at a time. */
#pragma once
#include <zip.h>

#include "base/map.h"
#include "overlay/blobs.h"

struct pool {
    struct blobs blobs;
    struct blobs *fallback; /* asked for what the pool lacks */
    struct map items;
    size_t bytes_held;
    zip_t **zips;
    size_t zip_count;
};

void memory_blobs_init(struct pool *pool);
/* The pool closes the zip in the end. */
void memory_blobs_keep_zip(struct pool *pool, zip_t *zip);
/* Reads an entry to its end, to check it and to learn its hash. */
int memory_blobs_add_entry(struct pool *pool, zip_t *zip, zip_uint64_t index, struct hash *hash,
                           uint32_t *size, struct error *err);
void memory_blobs_release(struct pool *pool);
