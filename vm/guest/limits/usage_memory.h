/* How much memory a sandbox takes, where no cgroup counts it. Address space that is only reserved
 * does not count, nor do files on disk, which the kernel can drop from memory. */
#pragma once
#include "vm/guest/limits/usage.h"

/* Finds the sandbox's own tmpfs mounts. */
void usage_memory_start(void);
/* In bytes. Under `limit` it may be too high, since an exact count is slow. Over it, each process
 * in `usage` has been given its own share. */
int64_t usage_memory(struct usage *usage, int64_t limit);
/* Empties /dev/shm and removes the System V segments, if they take more than `bytes`. */
bool usage_memory_clear_shared(int64_t bytes);
