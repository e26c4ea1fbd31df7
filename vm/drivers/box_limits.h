/* The limits in a VM's settings. The guest sets them: see vm/guest/limits/limits.h. */
#pragma once
#include "vm/drivers/vm_folder.h"

#define BOX_DISK_FILE "disk"

#define DEFAULT_PROCESSES 4096

/* The limits as one word for the guest, with 0 for a default that depends on its machine. */
char *box_limits_wanted(const cJSON *settings, bool has_filter);
/* For a local box: `argv` gets what runs before bubblewrap, and `options` are
 * bubblewrap's own. `device` gets a descriptor, or -1, to keep open until the box is ready. */
int box_limits_plan(const struct vm_spec *spec, const struct vm_folder *folder, struct list *argv,
                    struct list *options, int *device, struct error *err);
void box_limits_describe(const struct vm_spec *spec, struct buf *out);
