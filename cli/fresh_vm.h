/* Runs one command on a fresh VM, for the commands that have no job. */
#pragma once
#include "actors/vm/vm.h"
#include "cli/context.h"

/* Adds an owner to a VM's parameters, which fresh_vm_run needs. */
int fresh_vm_claim(struct context *context, cJSON *params, struct error *err);
/* Takes ownership of `params` and `call`. The VM is destroyed before this returns. The caller frees
 * the reply. */
struct message *fresh_vm_run(struct context *context, cJSON *params, struct vm_call *call);
