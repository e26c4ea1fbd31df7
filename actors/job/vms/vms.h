/* The job's VMs, by their names in the config: starting and adopting their actors, scanning them
 * for changed files, and ending them. */
#pragma once
#include "actors/vm/record.h"
#include "actors/vm/vm.h"

struct job;

struct job_vms {
    struct map actors;
    struct vm_record_list earlier_records; /* the VMs that an earlier process left running */
    /* Two sets of names. Before a VM ends, it gets a last scan and then a search for lost work. */
    struct map needs_last_scan, needs_search;
    uint32_t own_calls;        /* how many call ids the job has used for calls of its own */
    bool applies_ignore_rules; /* the open scan is for vms_apply_ignore_rules */
};

/* Returns the VM's actor, which is started if need be. The VM itself is made at its first call. */
actor_id vms_get(struct job *job, const char *vm_name);
bool vms_has(const struct job_vms *vms, const char *vm_name);
/* Returns NULL if the actor is not, or no longer, one of the job's VMs. */
const char *vms_name_of(const struct job_vms *vms, actor_id vm);
/* The caller passes the result to vm_spawn. */
struct vm_options vms_options(const struct job *job, const char *vm_name);
/* Starts actors for the VMs that an earlier process left. */
void vms_adopt(struct job *job);
bool vms_were_adopted(const struct job_vms *vms);
/* Tells the warm pool which VMs the job will need. */
void vms_warm(struct job *job);

/* Reserves `count` consecutive ids for calls that are the job's own, and returns the first. */
uint32_t vms_new_call_ids(struct job *job, uint32_t count);
struct vm_call *vms_new_call(struct job *job, enum call_kind kind);
void vms_on_reply(void *self, struct message *reply);

/* Notes that something has run on the VM, so that it needs a last scan. */
void vms_mark_used(struct job_vms *vms, const char *vm_name);
void vms_mark_all_used(struct job_vms *vms);
bool vms_was_used(const struct job_vms *vms, const char *vm_name);
/* Brings the VM in sync, and records the files that have changed there. */
void vms_scan(struct job *job, const char *vm_name, enum vm_call_purpose purpose);
void vms_end(struct job *job, const char *vm_name);
void vms_on_ended(void *self, struct message *reply);

/* Each of these starts one step and returns true, or returns false if there is nothing to do. */
bool vms_scan_last(struct job *job, const char *vm_name);
bool vms_search(struct job *job, const char *vm_name);
/* The last scan, or else the search, of any VM. */
bool vms_collect(struct job *job);
/* The same, without the search for work that only git holds. */
bool vms_scan_used(struct job *job);
/* After a file tool has changed a .gitignore, has a VM decide which new files are now ignored. */
bool vms_apply_ignore_rules(struct job *job);
/* With `saves_state`, a follow-up or a fork can continue on a copy of them. */
bool vms_end_all(struct job *job, bool saves_state);
bool vms_suspend_all(struct job *job);

/* Stops the actors, and leaves the VMs running for the process that resumes the job. */
void vms_detach(struct job_vms *vms);
void vms_release(struct job_vms *vms);
