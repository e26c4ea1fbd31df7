/* Before a job ends, work that would not reach the overlay is found and saved as patches, and the
 * model is told of it once. The steps are: the last scan of each VM (vms.h), a search of what git
 * holds there, the message to the model, and removing the files that are still being written. */
#pragma once
#include "actors/vm/vm.h"

struct job;

/* The functions that return a bool start one step, or return false if there is nothing to do. */
bool lost_work_search_vm(struct job *job, const char *vm_name);
/* For the reply to that search. */
void lost_work_record_findings(struct job *job, const char *vm_name, const struct vm_call *call);
void lost_work_record_failed_scan(struct job *job, const char *vm_name, const char *cause);
bool lost_work_tell_model(struct job *job);

extern const struct topic lost_work_save_topic;
/* Moves the changes to files that a process is still writing from the overlay into a patch. */
bool lost_work_save_unfinished(struct job *job);
void lost_work_on_unfinished_saved(void *self, struct message *reply);
