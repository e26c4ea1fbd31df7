/* One command on a fresh VM, for the commands that have no job. */
#pragma once
#include "actors/vm/vm.h"
#include "cli/context.h"

/* Gives the facts an owner, which they need before they are run. */
int fresh_vm_claim(struct session *session, cJSON *facts, struct error *err);
/* Takes `facts` and `call`. The VM is destroyed before this returns. The caller frees the reply. */
struct message *fresh_vm_run(struct session *session, cJSON *facts, struct vm_call *call);
