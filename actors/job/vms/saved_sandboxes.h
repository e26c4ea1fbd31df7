/* The job's side of actors/vm/saved_state.h: when a job is opened, it finds out which of its
 * earlier VMs can be restored, and tells the model before its next request. */
#pragma once
#include "actors/vm/vm.h"
#include "store/job/state.h"

struct job;

/* Appends the saved state of each VM in the log that has one. Blocks. */
void saved_sandboxes_find(struct store *store, const struct job_state *state,
                          struct vm_record_list *saved);
/* Records a notice for each VM that has ended, unless the model has had the same one. */
void saved_sandboxes_tell_model(struct job *job, const struct vm_record_list *saved);
/* Lets a VM of the job start from its saved state. */
void saved_sandboxes_add_options(const struct job *job, const char *vm_name,
                                 struct vm_options *options);
