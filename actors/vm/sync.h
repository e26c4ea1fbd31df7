/* Transfers files between the job and its VM around one call. The steps block, and run on workers
 * one after another.
 *
 * `setup_changes` holds the files that setup changed, as they are on the VM. A later change to such
 * a file on either side is merged into the other, so setup's own change never reaches the job. */
#pragma once
#include "actors/vm/memory_sync.h"
#include "overlay/blob_writer.h"
#include "overlay/git/history.h"
#include "overlay/view_ignore.h"
#include "vm/protocol.h"

struct sync {
    struct blobs *blobs;
    uint32_t id, epoch; /* of the call, and of the job's current run */
    struct view wanted; /* the files that the VM should have */
    struct tree *setup_changes;
    struct buf frames;          /* the output of sync_fill, and the input of sync_receive */
    struct memory_sync *memory; /* NULL if the call has no memory */

    /* Uploading to the VM. */
    struct view synced; /* the files that the VM has */
    struct tree *puts;  /* the files to write or delete */
    unsigned put_flags;
    size_t put_at;                 /* the index of the next one */
    struct tree *before_new_rules; /* as in struct job_state */
    struct view_ignore old_rules, new_rules;
    struct buf listing; /* see FILE_LISTING */
    struct history history;
    size_t history_at;
    cJSON *repositories; /* those whose lists of files must be sent, or NULL */
    int repository_at;
    bool filled; /* every frame has been produced */
    /* A bit for each file that was offered to the host's cache, set if it need not be sent. */
    struct buf cache_hits;
    size_t offers_seen;
    struct blob_reader *reader; /* of the file being sent */
    struct buf content;         /* what has been read of it, but not sent */
    size_t offset;

    /* Downloading from the VM. */
    bool streams;      /* the guest may send the command's output as it is written */
    bool is_last;      /* `frames` has the call's last frames */
    bool keeps_output; /* streamed output goes to `output`, not to this process's stdout */
    struct buf output;
    char *arriving; /* the path of the file being received */
    struct blob_writer writer;
    struct tree_builder arrived;
    struct blob_batch batch;
    uint64_t bytes_received;
    bool keeps_modes; /* git ignores the executable bit in this project */
    struct tree *changes;
    /* Only with FILE_UNLESS_CHANGED. See struct vm_call. */
    struct tree *unsynced;
    struct list conflicts;
};

/* Fills in `puts`. It only blocks if there are `setup_changes`. */
int sync_plan(void *sync, const atomic_bool *cancelled, struct error *err);
/* Produces the next megabyte of frames, and sets `filled` after the last. */
int sync_fill(void *sync, const atomic_bool *cancelled, struct error *err);
/* Processes the guest's frames. With `is_last`, it also fills in `changes`. Fails with ERR_GONE
 * if the guest has broken a rule or a limit. */
int sync_receive(void *sync, const atomic_bool *cancelled, struct error *err);
/* Returns true if the guest has sent a report on memory. */
bool sync_has_report(const struct sync *sync);
void sync_release(void *sync);
