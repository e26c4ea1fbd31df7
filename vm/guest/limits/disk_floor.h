/* Decides whether a sandbox has pushed the disk's free space below its minimum, the "floor". Other
 * programs write to the same disk, and it may be below the floor from the start. Neither should
 * stop a sandbox that writes little. */
#pragma once
#include "vm/guest/limits/usage.h"

void disk_floor_start(const char *path, int64_t floor);
/* Returns how many more bytes can be written before a check is due; negative if it is due now. */
int64_t disk_floor_headroom(void);
/* Call this with each new usage sample. Returns true if the sandbox has written too much. `*writer`
 * is then the session of the command responsible, or 0 if that has exited or the kernel did not
 * count its writes. */
bool disk_floor_is_exceeded(const struct usage *usage, pid_t *writer);
