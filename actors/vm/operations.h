/* What can be done to a VM with only its record, through its driver. Each function blocks, and
 * keeps the stored record up to date. The caller must be the VM's owner. */
#pragma once
#include "actors/vm/record.h"
#include "vm/driver.h"

/* Resumes the VM if it is suspended, and connects to its guest. */
struct stream *vm_op_connect(struct store *store, const struct vm_spec *spec,
                             struct vm_record *record, struct guest_welcome *welcome,
                             struct error *err);
/* Ends the guest and removes its folder. The next connection starts a new guest. */
int vm_op_end_guest(struct store *store, const struct vm_spec *spec, struct vm_record *record,
                    struct error *err);
int vm_op_suspend(struct store *store, struct vm_record *record, const atomic_bool *cancelled,
                  struct error *err);
/* Destroys a VM or a snapshot. */
int vm_op_destroy(struct store *store, const struct vm_record *record, const atomic_bool *cancelled,
                  struct error *err);
/* Like vm_op_destroy, but only logs a failure. orphan_gc.c will try again. */
void vm_op_discard(struct store *store, const struct vm_record *record,
                   const atomic_bool *cancelled);
/* Like vm_op_destroy, except that a kept VM is cleared and put to sleep for its next job. */
int vm_op_release(struct store *store, const struct vm_record *record, const atomic_bool *cancelled,
                  struct error *err);
/* Lists the VMs that the job's earlier runs left and that it can use again, and releases its other
 * VMs. A job that has ended uses none again. */
int vm_op_recover(struct store *store, const char *job, bool has_ended,
                  struct vm_record_list *usable, const atomic_bool *cancelled, struct error *err);
