/* Measures a sandbox's memory where no cgroup does. Address space that is only reserved does not
 * count, and neither do cached files, which the kernel can evict. */
#pragma once
#include "vm/guest/limits/usage.h"

/* Finds the sandbox's own tmpfs mounts. */
void usage_memory_start(void);
/* Returns the memory in use, in bytes. A result below `limit` may be an overestimate, because an
 * exact count is slow. For a result above it, each process in `usage` has been updated with its
 * exact share. */
int64_t usage_memory(struct usage *usage, int64_t limit);
/* Empties /dev/shm and removes the System V segments if they use more than `bytes`. Returns true if
 * it did. */
bool usage_memory_clear_shared(int64_t bytes);
