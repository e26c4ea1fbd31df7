/* Looks at what is at a path in a folder on disk, without following any symlink. */
#pragma once
#include <sys/stat.h>

#include "overlay/memory_blobs.h"
#include "overlay/tree.h"

struct place {
    struct stat status;  /* of the path, or of the non-folder that blocks it */
    struct entry file;   /* its mode is 0 unless there is a file or a link */
    size_t folders_size; /* the length of the leading part that exists as folders */
    /* If a non-folder is where the path needs a folder, the length of its path. Otherwise 0. */
    size_t blocker_size;
    bool exists;
};

/* Does not read the file, so its size and hash stay unset. */
int place_stat(int root, const char *path, struct place *place, struct error *err);
/* Also reads the file. Its content is stored in `pool`, unless that is NULL or the file equals one
 * of the `known` entries. */
int place_read(int root, const char *path, const struct entry *const known[2],
               struct memory_blobs *pool, struct place *place, struct error *err);
/* Sets the size and the hash of `file`, whose mode says whether it is a link. */
int place_hash_file(int folder, const char *name, struct entry *file, struct error *err);
