/* Snapshots of the disks of VMs on this machine. Each is a folder in the state folder, and is never
 * used unless it is complete. */
#pragma once
#include "vm/drivers/vm_folder.h"

/* Copies a VM's disk between two open folders. Returns -1 and sets errno on failure. */
typedef int disk_snapshot_function(int from, int to);

/* Saves the open folder `from` as the snapshot `name`. The copy is built inside the VM's folder, so
 * an unfinished one is removed together with the VM. */
int disk_snapshot_save(const struct vm_spec *spec, const struct vm_folder *folder, int from,
                       const char *name, disk_snapshot_function *copy, struct error *err);
/* Copies a snapshot into the VM's folder. Fails with ERR_NOT_FOUND if there is no such snapshot. */
int disk_snapshot_restore(const struct vm_spec *spec, const struct vm_folder *folder,
                          const char *name, disk_snapshot_function *copy, struct error *err);
int disk_snapshot_delete(const struct vm_spec *spec, const cJSON *record, struct error *err);
