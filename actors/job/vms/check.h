/* Runs the agent's check on a fresh VM, which has only the base and what the overlay can carry. */
#pragma once
#include "actors/vm/vm.h"

struct job;

struct job_check {
    actor_id vm; /* 0 unless a check is running */
};

void check_start(struct job *job);
/* Records the outcome, and destroys the VM. */
void check_finish(struct job *job, const struct vm_call *call, const struct error *err);
/* Stops the VM's actor. The process that resumes the job destroys the VM. */
void check_detach(struct job_check *check);

static inline bool check_is_vm(const struct job_check *check, actor_id vm)
{
    return check->vm == vm;
}
