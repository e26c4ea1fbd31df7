/* Decides when a sandbox takes the disk below its floor of free space. Others write to the same
 * disk, and it may be below the floor from the start: neither stops a sandbox that writes little.
 */
#pragma once
#include "vm/guest/limits/usage.h"

void disk_floor_start(const char *path, int64_t floor);
/* How many bytes may be written before the sandbox is looked at; negative if that is due. */
int64_t disk_floor_room(void);
/* Call it with each new reading. True if the sandbox has written too much; `writer` then gets the
 * command that did, or 0 if the kernel has not counted it or it has ended. */
bool disk_floor_is_broken(const struct usage *usage, pid_t *writer);
