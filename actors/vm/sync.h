/* The files that cross around one call. The steps block, and run on workers one after another.
 *
 * `drift` holds the files that setup changed, as they are on the VM. What later happens to such a
 * file on one side is merged into the other, so that setup's own change never crosses. */
#pragma once
#include "actors/vm/memory_sync.h"
#include "overlay/git/history.h"
#include "overlay/view_ignore.h"
#include "vm/protocol.h"

struct sync {
    struct blobs *blobs;
    uint32_t id, epoch;
    struct view wanted;
    struct tree *drift;
    struct buf frames;     /* out of sync_fill, into sync_absorb */
    struct mirror *mirror; /* or NULL */

    /* Down. */
    struct view synced;
    struct tree *puts;
    unsigned put_flags;
    size_t put_at;
    struct tree *before_new_rules; /* as in a job_state */
    struct view_ignore old_rules, new_rules;
    struct history history;
    size_t history_at;
    cJSON *repositories; /* whose lists of files are to be sent, or NULL */
    int repository_at;
    bool filled;
    /* After offers to the host's cache: a bit for each, set where the file need not be sent. */
    struct buf had;
    size_t offers_seen;
    struct buf content; /* of the file that is on its way */
    size_t offset;

    /* Up. */
    bool streams, concludes;
    bool keeps_output; /* the stream goes to `output`, and not to this process's own */
    struct buf output;
    char *arriving;
    struct tree_builder arrived;
    struct blob_batch batch;
    uint64_t bytes_up;
    bool keeps_modes; /* git ignores the executable bit in this project */
    struct tree *changes;
    /* With FILE_UNLESS_CHANGED, as in a vm_call. */
    struct tree *unsynced;
    struct list conflicts;
};

/* Finds the `puts`. It blocks only if there is drift. */
int sync_plan(void *sync, const atomic_bool *cancelled, struct error *err);
/* Makes the next megabyte of frames, and sets `filled` after the last. */
int sync_fill(void *sync, const atomic_bool *cancelled, struct error *err);
/* Takes the guest's frames in. With `concludes`, there are no more, and it gives the `changes`.
 * ERR_GONE if the guest has broken a rule or a limit. */
int sync_absorb(void *sync, const atomic_bool *cancelled, struct error *err);
bool sync_has_report(const struct sync *sync);
void sync_release(void *sync);
