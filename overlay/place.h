/* What a folder has at a path, found without following any link. */
#pragma once
#include <sys/stat.h>

#include "overlay/tree.h"

struct place {
    struct stat status;  /* of the path, or of what blocks it */
    struct entry file;   /* mode 0: no file or link */
    size_t folders_size; /* of the part of the path that exists as folders */
    size_t blocker_size; /* of the part that is something else where a folder is needed, or 0 */
    bool exists;
};

/* Leaves the file's hash unset. */
int place_stat(int root, const char *path, struct place *place, struct error *err);
/* Also reads the file, and puts its content in `blobs` unless it equals one of the two entries. */
int place_read(int root, const char *path, const struct entry *const known[2], struct blobs *blobs,
               struct place *place, struct error *err);
