/* The stages that prepare a new VM for the job's calls. Each stage is one call to the guest. */
#pragma once
#include "actors/vm/lifecycle.h"
#include "actors/vm/sync.h"
#include "actors/vm/vm.h"
#include "vm/guest_connection.h"

/* The stages run in this order. A VM skips those that do not apply to it. */
enum vm_setup_stage {
    STAGE_READ_WORKDIR, /* read the files that are already in its "workdir" */
    STAGE_ADOPT,        /* learn how the snapshot that it started from differs from its base */
    STAGE_REUSE_GIT,    /* if that is another base: keep only what the job's base has in .git */
    STAGE_HOST_CACHE,   /* take the base's files from the host's cache, where it has them */
    STAGE_UPLOAD_BASE,  /* upload the rest of the base, and create the job's git repository */
    STAGE_SAVE_BASE,    /* cache the base */
    STAGE_SETUP,        /* run the "setup" script */
    STAGE_PACKAGES, /* run the "packages" script of a user's environment, without "setup_network" */
    /* In a clean room: run it again, with the changes and without "setup_network". */
    STAGE_SETUP_CHANGED,
    /* If that failed: do the same without the changes, to see if they are the cause. */
    STAGE_SETUP_CONTROL,
    /* Turn the changes that came with the snapshot into the job's. The job's log does not know of
     * those, so a process that resumes the job could not. */
    STAGE_SYNC,
    STAGE_SAVE, /* store the record as ready, and cache the setup */
    STAGE_READY,
};

struct vm_setup {
    enum vm_setup_stage stage;
    struct vm_call call;
    /* The files that STAGE_READ_WORKDIR found, or that STAGE_ADOPT found on another base. */
    struct tree *found;
    struct tree *hints;  /* borrowed: the changes that the saved state is known to have */
    struct list reused;  /* from STAGE_REUSE_GIT: the history's files that the VM has */
    bool is_out_of_sync; /* STAGE_SYNC has work to do */
    struct buf commit;   /* the commit that STAGE_READ_WORKDIR found */
    struct buf
        cache_hits;       /* from STAGE_HOST_CACHE: a bit for each file that the host's cache had */
    bool has_overlay;     /* setup must also see the first call's changes, as in a clean room */
    struct error failure; /* why STAGE_SETUP_CHANGED failed */
};

/* Returns true if the stage runs the "setup" script. */
bool vm_setup_runs_script(const struct vm_setup *setup);
/* Returns true if the stage runs with the first call's changes in place. */
bool vm_setup_applies_overlay(const struct vm_setup *setup, const struct machine *machine);
/* Returns true if the files that the stage's call reports are on the VM in place of the job's. */
bool vm_setup_reports_files(const struct vm_setup *setup);
/* Returns true if the stage gets "setup_network". It never does once a model's work is on the
 * VM. */
bool vm_setup_has_network(const struct vm_setup *setup, const struct machine *machine);
/* Setup with "setup_network" must not run a model's work. This removes from `view` the job's
 * earlier changes, which `send --apply` has made part of its base. */
void vm_setup_undo_applied(const struct vm_setup *setup, const struct machine *machine,
                           struct view *view);

/* Sends the variables and settings that every command gets. */
void vm_setup_configure(struct guest_connection *link, const struct machine *machine);
/* Advances to the first stage that has work to do, which may be the current one. */
void vm_setup_skip(struct vm_setup *setup, const struct machine *machine);
/* Fills in the stage's call. Returns true if it has also filled in the `puts` of `sync`. */
bool vm_setup_begin(struct vm_setup *setup, const struct machine *machine, struct sync *sync,
                    const struct tree *job_changes);
/* Ends the stage, and updates `setup_changes`. Returns 0, or -1 if its script has failed. Returns 1
 * if setup cannot be repeated even without the changes, and may have damaged this VM by trying.
 * `err` then has a warning, and the caller must prepare a new VM without `has_overlay`. */
int vm_setup_finish_stage(struct vm_setup *setup, struct machine *machine, const struct sync *sync,
                          struct tree **setup_changes, struct error *err);
void vm_setup_release(struct vm_setup *setup);
/* Returns the VM's "workdir", which its driver may have taken from the image, or NULL. */
const char *vm_setup_workdir(const struct machine *machine);
