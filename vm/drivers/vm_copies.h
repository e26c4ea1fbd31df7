/* Saved copies of VMs on this machine: a folder each, which is there whole or not at all. */
#pragma once
#include "vm/drivers/vm_folder.h"

/* Both folders are open. -1 and errno. */
typedef int vm_copy_function(int from, int to);

/* `from` is what `copy` reads; the draft lies in the VM's folder, and so goes with it. */
int vm_copy_save(const struct vm_spec *spec, const struct vm_folder *folder, int from,
                 const char *name, vm_copy_function *copy, struct error *err);
/* ERR_NOT_FOUND if there is no copy of this name. */
int vm_copy_restore(const struct vm_spec *spec, const struct vm_folder *folder, const char *name,
                    vm_copy_function *copy, struct error *err);
int vm_copy_forget(const struct vm_spec *spec, const cJSON *record, struct error *err);
