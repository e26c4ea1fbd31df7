/* Holds a local box to its limits, each in the best way that this machine and user allow. */
#pragma once
#include "vm/drivers/vm_folder.h"

#define BOX_DISK_FILE "disk"

/* For the limits that need no cgroup: `argv` gets what runs before bubblewrap, and `options` are
 * bubblewrap's own. `device` gets a descriptor, or -1, to keep open until the box is ready. */
int box_limits_plan(const struct vm_spec *spec, const struct vm_folder *folder, struct list *argv,
                    struct list *options, int *device, struct error *err);
void box_limits_describe(const struct vm_spec *spec, struct buf *out);
