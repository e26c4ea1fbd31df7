/* Getting a VM: the owner's kept one, a warm one, one from a saved copy, or a new one. It blocks.
 */
#pragma once
#include "actors/vm/lifecycle.h"

/* Fills the machine's record and stream. ERR_BUSY while there is no room. */
int provision(struct machine *machine, const struct vm_spec *spec, struct error *err);
/* Makes a VM for the warmer, whose key is the "warm" of the facts. */
int provision_warm(struct machine *machine, const struct vm_spec *spec, struct error *err);
/* What a warm VM's "warm_as" must be, if it is to serve this machine. */
char *provision_warm_kind(const struct machine *machine);
