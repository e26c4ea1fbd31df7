/* Saved copies of VMs on this machine: a folder each, which is there whole or not at all. */
#pragma once
#include "vm/drivers/vm_folder.h"

/* Both folders are open. -1 and errno. */
typedef int disk_snapshot_function(int from, int to);

/* `from` is what `copy` reads; the draft lies in the VM's folder, and so goes with it. */
int disk_snapshot_save(const struct vm_spec *spec, const struct vm_folder *folder, int from,
                       const char *name, disk_snapshot_function *copy, struct error *err);
/* ERR_NOT_FOUND if there is no copy of this name. */
int disk_snapshot_restore(const struct vm_spec *spec, const struct vm_folder *folder,
                          const char *name, disk_snapshot_function *copy, struct error *err);
int disk_snapshot_forget(const struct vm_spec *spec, const cJSON *record, struct error *err);
