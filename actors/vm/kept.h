/* Kept VMs ("keep" in the config), which last from job to job. There is one for each user, entry
 * and image, and one job at a time holds it. */
#pragma once
#include "actors/vm/lifecycle.h"

#define KEPT_VM_DEADLOCK 1

/* Takes the job's kept VM, or creates it, and sets the machine's record and stream. Fails with
 * ERR_BUSY while another running job holds it, and ERR_UNAVAILABLE if a parked job does. Returns
 * KEPT_VM_DEADLOCK if the job must not wait, because the wait might never end. Blocks. */
int kept_vm_acquire(struct machine *machine, const struct vm_spec *spec, struct error *err);
