/* Fills the folder of a local sandbox, and builds the bubblewrap command that starts it. */
#pragma once
#include "vm/drivers/vm_folder.h"

/* What bwrap_args needs beyond the spec. */
struct box_plan {
    struct list limits; /* extra bubblewrap options */
    struct list saved;  /* the layers of the snapshot to start from; see box_snapshot_use */
    /* The sandbox only builds a base, so it gets none of the user's dependency folders. */
    bool builds_base;
    /* Results. */
    struct list uppers;   /* for box_snapshot_allow */
    struct list warnings; /* a note on each group of withheld files */
};

/* Appends the command to `argv`. The writable folders of a kept sandbox may already exist, with
 * whatever an earlier job left in them. */
int bwrap_args(const struct vm_spec *spec, const struct vm_folder *folder, struct box_plan *plan,
               struct list *argv, struct error *err);
/* Returns the path of the sshd to run in a sandbox, or NULL if none is installed. */
const char *box_sshd(void);
