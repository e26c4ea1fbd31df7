/* The blocking steps in a VM's life. The VM's actor lends its struct machine to a worker for
 * each. */
#pragma once
#include "actors/vm/deadlock.h"
#include "actors/vm/origin.h"
#include "overlay/git/history.h"
#include "vm/driver.h"

struct machine {
    struct store *store;
    cJSON *params;            /* see params.h */
    struct vm_record *record; /* NULL while there is no VM */
    struct resource_wait wait;
    struct origin origin;
    struct list warnings;       /* about a new VM, until a call has reported them */
    double configured_orphan_s; /* "orphan_s" before "keep" overrode it */
    bool replaces_kept;         /* see machine_replace_kept */

    /* Inputs of lifecycle_open. */
    bool may_create;
    bool must_abandon; /* the VM has been unreachable for too long */
    /* Its results. */
    bool is_new;
    struct stream *stream;
    char *certificates;     /* for the VM to trust */
    struct history history; /* to upload to a new VM */
    bool has_history;       /* it has been opened, although it may have no files */

    /* The input of lifecycle_save: setup left no process running, so a snapshot of the disk
     * captures all that it did. */
    bool can_snapshot;
    /* The input of lifecycle_destroy: the id to save the VM's state under, or NULL. */
    char *state_id;
    char *state_warning; /* its result: why the state is not kept, if the user should know */
};

/* Takes ownership of `params`, and of `record`, which may be NULL. */
struct machine *machine_new(struct store *store, cJSON *params, struct vm_record *record);
void machine_release(void *machine);
/* Returns the key of the job that the VM is for. */
const char *machine_job(const struct machine *machine);
/* Returns true if a new VM might be reachable although the current one is not. */
bool machine_can_replace(const struct machine *machine);
/* Changes the settings so that the job gets a temporary VM instead of its kept one. */
void machine_replace_kept(struct machine *machine);
/* Opens `history` unless that has been done, and adds its warnings. Blocks. */
int machine_open_history(struct machine *machine, const struct vm_spec *spec, struct error *err);
void machine_close_history(struct machine *machine);
/* Turns an error about a full disk into one that parks the job, and adds the remedy. */
void machine_explain_full_disk(struct error *err);

/* Connects to the VM. If it is gone, this creates a new one if `may_create` is set, and fails with
 * ERR_GONE if not. Fails with ERR_BUSY while the job has to wait for a VM. */
int lifecycle_open(void *machine, const atomic_bool *cancelled, struct error *err);
/* These two cache the VM for later jobs, which may end it; see SNAPSHOTS_AS_LAYERS. Unless it has
 * ended, the second then stores its record as ready. */
int lifecycle_save_base(void *machine, const atomic_bool *cancelled, struct error *err);
int lifecycle_save(void *machine, const atomic_bool *cancelled, struct error *err);
int lifecycle_suspend(void *machine, const atomic_bool *cancelled, struct error *err);
/* Destroys the VM, or releases it if it is a kept one. */
int lifecycle_destroy(void *machine, const atomic_bool *cancelled, struct error *err);
