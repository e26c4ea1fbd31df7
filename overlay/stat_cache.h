/* Remembers the size, times and inode of each file in a project's last snapshot, so that the next
 * scan reads only the files that changed. If the cache is missing or damaged, or its tree is no
 * longer stored, all files are read again. */
#pragma once
#include <sys/stat.h>

#include "base/map.h"
#include "overlay/tree.h"

struct stat_cache {
    char *path;        /* of the cache file, or NULL */
    struct tree *tree; /* the last snapshot */
    struct hash hash;
    struct buf stamps; /* one per entry of that tree */
    struct map fresh;  /* path to stamp, from this scan */
    int64_t began;     /* when this scan started, in nanoseconds */
    uint32_t version;
};

/* `key` identifies the project. With NULL for `folder`, nothing is cached. A cache that was saved
 * with another `version` is ignored. */
void stat_cache_open(struct stat_cache *stat_cache, const char *folder, const char *key,
                     uint32_t version, struct blobs *blobs);
/* Returns the file's entry if it is certainly unchanged, or NULL. */
const struct entry *stat_cache_find(const struct stat_cache *stat_cache, const char *path,
                                    const struct stat *status);
/* Records a file's status for stat_cache_save. A file that changed very recently is skipped,
 * because it could change again without a new timestamp. */
void stat_cache_note(struct stat_cache *stat_cache, const char *path, const struct stat *status);
void stat_cache_save(struct stat_cache *stat_cache, const struct tree *tree,
                     const struct hash *hash);
void stat_cache_release(struct stat_cache *stat_cache);
