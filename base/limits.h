/* The limits on files and projects. docs/limits.md states them for users. */
#pragma once
#include "base/alloc.h"

#define LIMIT_PATH 4000
#define LIMIT_FILE (256 * MIB)
#define LIMIT_MEMORY_FILE MIB
#define LIMIT_OVERLAY_BYTES (2 * GIB)
#define LIMIT_OVERLAY_FILES ((size_t)200000)
#define LIMIT_PROJECT_BYTES (32 * GIB)
#define LIMIT_PROJECT_FILES ((size_t)2000000)

/* A file's mode is one of git's. 0 means that there is no file. */
#define MODE_FILE 0100644
#define MODE_EXEC 0100755
#define MODE_LINK 0120000

static inline bool mode_is_valid(uint32_t mode)
{
    return mode == MODE_FILE || mode == MODE_EXEC || mode == MODE_LINK;
}

/* Converts st_mode to a git mode. Returns 0 for anything but a regular file or a symlink. */
static inline uint32_t mode_from_stat(uint32_t st_mode)
{
    if ((st_mode & 0170000) == MODE_LINK)
        return MODE_LINK;
    if ((st_mode & 0170000) != 0100000)
        return 0;
    return st_mode & 0100 ? MODE_EXEC : MODE_FILE;
}
