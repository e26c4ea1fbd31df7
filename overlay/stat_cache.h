/* Remembers the last snapshot of a project, so that the next one hashes only what changed.
 * It is a cache: if it is missing or damaged, or its tree has left the store, all is read again. */
#pragma once
#include <sys/stat.h>

#include "base/map.h"
#include "overlay/tree.h"

struct stat_cache {
    char *path;
    struct tree *tree; /* the last snapshot */
    struct hash hash;
    struct buf stamps; /* one per entry of that tree */
    struct map fresh;  /* path to stamp, from this scan */
    int64_t began;
    uint32_t version;
};

/* With NULL for `folder`, it remembers nothing. A memo with another `version` is not used. */
void stat_cache_open(struct stat_cache *stat_cache, const char *folder, const char *key,
                     uint32_t version, struct blobs *blobs);
/* The file's entry, if it is surely unchanged. */
const struct entry *stat_cache_find(const struct stat_cache *stat_cache, const char *path,
                                    const struct stat *status);
void stat_cache_note(struct stat_cache *stat_cache, const char *path, const struct stat *status);
void stat_cache_save(struct stat_cache *stat_cache, const struct tree *tree,
                     const struct hash *hash);
void stat_cache_release(struct stat_cache *stat_cache);
