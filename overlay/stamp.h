/* The parts of a file's status that change whenever the file does. */
#pragma once
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"

struct stamp {
    int64_t modified, changed, size;
    uint64_t inode;
};

static inline struct stamp stamp_of(const struct stat *status)
{
    return (struct stamp){nanoseconds(status->st_mtim), nanoseconds(status->st_ctim),
                          status->st_size, status->st_ino};
}

static inline int stamp_matches(const struct stamp *stamp, const struct stat *status)
{
    struct stamp now = stamp_of(status);
    return memcmp(stamp, &now, sizeof now) == 0;
}
