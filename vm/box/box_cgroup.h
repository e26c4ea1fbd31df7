/* Limits a tree of processes with cgroups v1 or v2. A new cgroup is created below this process's
 * own where that is allowed, and next to it otherwise. */
#pragma once
#include "base/error.h"

#define CGROUP_MOUNTS "/sys/fs/cgroup"

/* Returns half of the machine's memory, or half of this process's cgroup limit if that is lower, in
 * bytes. */
int64_t box_cgroup_default_memory(void);
/* Returns the number at the start of a cgroup's file, or 0 if it is missing or means "no limit". */
int64_t box_cgroup_read_limit(const char *group, const char *name);
/* Moves this process, which must be single-threaded, into a cgroup named after the sandbox's
 * `folder`, and records the cgroup in a file there. `controller` is "memory" (`amount` is in
 * bytes), "pids" or "cpu" (cores). Returns the cgroup's path, or NULL if this user cannot create
 * one. */
char *box_cgroup_enter(const char *folder, const char *controller, int64_t amount);
/* Opens the file that lists the sandbox's cgroups. With it, box_cgroup_remove_recorded works even
 * after the folder has been deleted. */
int box_cgroup_open_record(const char *folder);
/* Both remove the cgroups of a sandbox that has exited. */
int box_cgroup_remove_recorded(int record, const char *folder, struct error *err);
int box_cgroup_remove(const char *folder, struct error *err);
