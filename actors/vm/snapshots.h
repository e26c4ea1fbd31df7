/* The store's records of snapshots: saving them, finding them, and evicting them by age and size.
 * A snapshot's name follows from what it holds. origin.h names bases and setups, and saved_state.h
 * the states of jobs. The functions block. */
#pragma once
#include "actors/vm/record.h"

/* Remembers whose work a job has waited for. */
struct snapshot_wait {
    char *name;
    double claimed_at;
};

/* Returns the complete snapshot with this name, or NULL if there is none or it has expired. */
struct vm_record *snapshots_get(struct store *store, const char *name);
/* Notes that a snapshot is in use, which delays its eviction. */
void snapshots_touch(struct store *store, const struct vm_record *snapshot);
/* Appends the complete snapshots. A failure is only logged. The second is much quicker, and leaves
 * out those whose stored `field` is not `value`. */
void snapshots_list(struct store *store, struct vm_record_list *snapshots);
void snapshots_list_where(struct store *store, const char *field, const char *value,
                          struct vm_record_list *snapshots);

/* Reserves a name for a snapshot of `vm`. The VM's owner then owns the claim, so that it is
 * collected if that process dies. Returns NULL if the name is not free.
 *
 * With `wait`, this fails with ERR_BUSY while another job is making that snapshot. It waits for one
 * job only: if that gives up, the others make their own at the same time, not one after another. */
int snapshots_claim(struct store *store, const struct vm_record *vm, const char *name,
                    enum snapshot_kind kind, struct snapshot_wait *wait, struct vm_record **claim,
                    struct error *err);
/* Gives up the claim if there is one, and sets it to NULL. */
void snapshots_drop_claim(struct store *store, struct vm_record **claim);
/* Saves the VM under the claim, and sets that to NULL. The snapshot takes the claim's `lineage`,
 * `saved_by` and `is_shared`. With `ends_vm`, the caller must destroy the VM afterwards. */
int snapshots_save(struct store *store, const struct vm_record *vm, struct vm_record **claim,
                   bool ends_vm, const atomic_bool *cancelled, struct error *err);

/* Returns true if a snapshot or a VM other than `except` was created from this snapshot. */
bool snapshots_is_needed(struct store *store, const char *name, const char *except);
/* Deletes a complete snapshot, unless another process is doing that. Returns true if it has. */
bool snapshots_delete(struct store *store, struct vm_record *snapshot,
                      const atomic_bool *cancelled);
