/* Remembers a project's last snapshot, with the size, times and inode of each file, so that the
 * next scan reads only the files that changed. If the cache is missing or damaged, or its tree is
 * no longer stored, all files are read again. */
#pragma once
#include "overlay/stamp.h"
#include "overlay/tree.h"

struct stat_cache {
    char *path;        /* of the cache file, or NULL */
    struct tree *tree; /* the last snapshot */
    struct hash hash;
    struct buf file;            /* the content of the cache file */
    const struct stamp *stamps; /* one per entry of the tree; it points into `file` */
    const char *result;         /* what else the last scan saved; it points into `file` */
    size_t result_size;
    struct buf notes; /* stamps from this scan, each followed by its path */
    int64_t began;    /* when this scan started, in nanoseconds */
    uint32_t version;
};

/* `key` identifies the project. With NULL for `folder`, nothing is cached. A cache that was saved
 * with another `version` is ignored. */
void stat_cache_open(struct stat_cache *stat_cache, const char *folder, const char *key,
                     uint32_t version, struct blobs *blobs);
/* Returns true if the tree's entry at `index` is certainly unchanged. */
bool stat_cache_matches(const struct stat_cache *stat_cache, size_t index,
                        const struct stat *status);
/* Returns the file's entry if it is certainly unchanged, or NULL. */
const struct entry *stat_cache_find(const struct stat_cache *stat_cache, const char *path,
                                    const struct stat *status);
/* Records a file's status for stat_cache_save. A file that changed very recently gets no stamp,
 * because it could change again without a new timestamp. */
void stat_cache_note(struct stat_cache *stat_cache, const char *path, const struct stat *status);
/* Records that a file is one of the result's inputs. It gets no stamp, so a walk reads it again. */
void stat_cache_note_input(struct stat_cache *stat_cache, const char *path);
bool stat_cache_is_input(const struct stat_cache *stat_cache, size_t index);
/* With `keeps_stamps`, `tree` has the same paths as the cached one, and files that were not noted
 * keep their stamps. */
void stat_cache_save(struct stat_cache *stat_cache, const struct tree *tree,
                     const struct hash *hash, const struct buf *result, bool keeps_stamps);
void stat_cache_release(struct stat_cache *stat_cache);
