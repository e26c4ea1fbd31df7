/* Which files other processes have open for writing. */
#pragma once
#include <stdint.h>

#include "base/map.h"

/* Fills a set. A file goes by its inode and name, since the workspace has several paths. */
void open_files_find(struct map *files);
bool open_files_has(const struct map *files, uint64_t inode, const char *name);
