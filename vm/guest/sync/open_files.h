/* Finds the files that other processes have open for writing. */
#pragma once
#include <stdint.h>

#include "base/map.h"

/* Fills a set. Files are identified by inode and name, because the workspace is mounted at several
 * paths. */
void open_files_find(struct map *files);
bool open_files_has(const struct map *files, uint64_t inode, const char *name);
