/* Gets a VM for a job: its user's kept VM, a warm one, or a new one (see origin.h). The
 * functions block. */
#pragma once
#include "actors/vm/lifecycle.h"

/* Sets the machine's record and stream. Fails with ERR_BUSY while the job has to wait for a slot,
 * for a kept VM, or for a snapshot that another job is making. */
int provision(struct machine *machine, const struct vm_spec *spec, struct error *err);
/* Creates a VM for the warm pool whose key is the "warm" of the machine's params. */
int provision_warm(struct machine *machine, const struct vm_spec *spec, struct error *err);
/* Returns the `warm_as` that a warm VM must have to serve this machine. The caller frees it. */
char *provision_warm_kind(const struct machine *machine);
/* Returns true if a warm VM is what this machine would create. */
bool provision_warm_fits(struct machine *machine, const struct vm_spec *spec,
                         struct vm_record *record);

/* For kept.c. Those that succeed in connecting give the machine a copy of `record`. */

/* Makes the machine's job the owner in `record`, without storing that. */
void provision_assign(const struct machine *machine, struct vm_record *record);
/* Connects to a VM that has just been created or taken, and adds what its guest reports. */
int provision_connect(struct machine *machine, const struct vm_spec *spec, struct vm_record *record,
                      struct error *err);
/* Creates a VM and connects to it. `record` has only what is special about this VM so far. */
int provision_create(struct machine *machine, const struct vm_spec *spec, struct vm_record *record,
                     struct error *err);
