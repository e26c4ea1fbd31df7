/* Limits on a tree of processes, with either version of cgroups. A new group lies below this
 * process's own where it can, and else beside it. */
#pragma once
#include "base/error.h"

#define CGROUP_MOUNTS "/sys/fs/cgroup"

/* In bytes: half of the machine's memory, or of this process's cgroup limit if that is lower. */
int64_t cgroup_default_memory(void);
/* The number at the start of a group's file, or 0 if there is none or it stands for no limit. */
int64_t cgroup_read_limit(const char *group, const char *name);
/* Moves this process, which must have one thread, to a group named after the box's `folder`, in
 * which the group is recorded. `controller` is "memory" (bytes), "pids" or "cpu" (cores). Returns
 * the group's path, or NULL if this user can have no such group. */
char *cgroup_enter(const char *folder, const char *controller, int64_t amount);
/* Opens the record for cgroup_remove_recorded, which then works even if the folder is gone. */
int cgroup_open_record(const char *folder);
/* Both remove the groups of a box that has ended. */
int cgroup_remove_recorded(int record, const char *folder, struct error *err);
int cgroup_remove(const char *folder, struct error *err);
