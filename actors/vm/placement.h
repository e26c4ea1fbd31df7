/* Decisions that depend on which VMs other jobs are using, in any process: which host a new VM goes
 * to, and which job of a deadlock gives way. The functions block. */
#pragma once
#include "actors/vm/lifecycle.h"

/* Has the driver choose a place for the VM, and stores its record. Fails with ERR_BUSY while no
 * slot is free. */
int placement_reserve(struct machine *machine, const struct vm_spec *spec, struct vm_record *record,
                      struct error *err);
/* Records that the machine's job is waiting for a kept VM. Returns true if the wait is part of a
 * deadlock and this job must stop waiting. Only one job of a deadlock gets true. */
bool placement_must_stop_waiting(struct machine *machine, const char *kept_vm);
