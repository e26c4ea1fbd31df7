/* Turns the resource limits in a VM's settings into arguments for the guest, which enforces them
 * (see vm/guest/limits/limits.h), and creates the fixed-size disk of a local sandbox. */
#pragma once
#include "vm/drivers/vm_folder.h"

#define BOX_DISK_FILE "disk"

#define DEFAULT_PROCESSES 4096

/* Returns the limits as one command-line argument for the guest. A 0 stands for a default that
 * depends on the guest's machine. `has_filter` asks for the seccomp filter. */
char *box_limits_format(const cJSON *settings, bool has_filter);
/* Prepares the limits of a local sandbox. Appends the commands that wrap bubblewrap to `argv`, and
 * options for bubblewrap to `options`. Sets `*device` to a descriptor that must stay open until the
 * sandbox is ready, or to -1. */
int box_limits_prepare(const struct vm_spec *spec, const struct vm_folder *folder, bool has_disk,
                       struct list *argv, struct list *options, int *device, struct error *err);
/* The local driver's `describe` function. */
void box_limits_describe(const struct vm_spec *spec, struct buf *out);
