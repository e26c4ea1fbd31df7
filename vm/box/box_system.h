/* The parts of the host system that every bubblewrap sandbox can see. Also compiled into the
 * guest. */
#pragma once
#include "base/strlist.h"

/* The system folders, such as /usr. The list ends with NULL. */
extern const char *const box_system_folders[];

/* Appends the paths in /etc that a sandbox can see. Some of them may not exist. */
void box_system_list_settings(struct list *paths);
/* Appends the bubblewrap arguments for the system folders, those paths in /etc, /proc and /dev.
 * Unless `mount_args` is NULL, it gets the mounts that process 1 can make faster. */
void box_system_add(struct list *argv, struct list *mount_args);
