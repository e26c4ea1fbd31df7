/* A job's saved state is a snapshot of its VM: its ignored files, commits, home and packages. It is
 * named after the job's user and a state id (see vm_sync_state_id), which the job's log determines.
 * So a follow-up, a fork and a subagent all find it the same way. The functions block. */
#pragma once
#include "actors/vm/snapshots.h"
#include "store/job/state.h"

/* Returns the saved state, or NULL. */
struct vm_record *saved_state_get(struct store *store, const char *user, const char *id);
/* Returns true if a VM with these settings can start from the state. With `has_other_base` it
 * cannot if there is a "setup", which must run on each base, and never after a model's commands. */
bool saved_state_fits(const struct vm_record *state, const cJSON *settings, bool has_other_base);

/* Saves a VM that is about to be destroyed. Does nothing if its driver or its settings rule that
 * out. Fails with ERR_QUOTA if the VM is too large. */
int saved_state_save(struct store *store, const struct vm_record *vm, const char *job,
                     const char *id, const atomic_bool *cancelled, struct error *err);
/* The same for a VM that the job has not ended itself. Reads the id from the job's log, and returns
 * it if the VM was saved. A failure is only logged. */
char *saved_state_rescue(struct store *store, const struct vm_record *vm, const char *job,
                         const atomic_bool *cancelled);

/* Where to copy a state from if it has not been saved, because its VM is still in use. */
struct state_source {
    const char *user, *id;
    const char *vm_name, *workspace_id;
    const char *copier; /* a key that this process has locked */
};

/* Copies the VM, unless it is gone or its state has been saved. A failure is only logged, except
 * that this fails with ERR_BUSY as snapshots_claim does. */
int saved_state_copy(struct store *store, const struct state_source *source,
                     struct snapshot_wait *wait, const atomic_bool *cancelled, struct error *err);
/* For a fork with the state `fork` of the job `from`: makes sure that the sandboxes as they were at
 * that point stay available, if they still are. */
void saved_state_share(struct store *store, const char *from, const struct job_state *fork);
