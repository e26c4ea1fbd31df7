/* Keeps a VM's copy of /memories and /skills in sync with the store. Before a call, the files that
 * differ are uploaded, each with its version. After it, the guest reports which files were read and
 * changed, each with the version that it had. So a report alone is enough to detect conflicts, even
 * after a restart. The functions block. */
#pragma once
#include "store/memory/view.h"

struct memory_sync {
    struct memory_view on_vm;  /* what the VM has; it has no `spaces` if that is not known */
    struct list changed_paths; /* paths that commands have changed since */

    /* The rest is for one call. */
    struct memory_context *context;
    bool is_planned;
    bool replaces_all;   /* everything is sent, and the guest deletes whatever else it has */
    bool has_updates;    /* frames remain to be sent */
    struct list to_send; /* the paths to upload or delete */
    size_t sent;
    struct buf report; /* the guest's report, as it arrived */
    cJSON *event;      /* out: fields for the job's event */
    struct buf note;   /* out: text for the model */
};

/* Appends the next frame, if there is one. Returns 1 when there are no more, 0, or -1. */
int memory_sync_fill(struct memory_sync *memory, struct buf *frames, uint32_t id, uint32_t epoch,
                     struct error *err);
/* Stores the changes in `report`. Fails with ERR_GONE if the report is malformed. */
int memory_sync_receive(struct memory_sync *memory, struct error *err);
/* Frees the fields that were for one call. */
void memory_sync_end_call(struct memory_sync *memory);
void memory_sync_free(struct memory_sync *memory);
