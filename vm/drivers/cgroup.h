/* Limits on a tree of processes, with either version of cgroups. A new group lies below this
 * process's own where it can, and else beside it. */
#pragma once
#include "vm/drivers/vm_folder.h"

/* The folder in which a group with this controller can be made, or NULL. */
char *cgroup_parent(const char *controller);
/* Puts the VM's first process, which has no child yet, under the settings' limits, for each
 * controller that has a parent. The VM's folder remembers the groups. */
int cgroup_confine(const struct vm_folder *folder, const cJSON *settings, struct error *err);
/* For a VM that has ended. */
int cgroup_remove(const struct vm_folder *folder, struct error *err);
