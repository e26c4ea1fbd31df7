/* Writes an overlay into a folder. Either all of its changes are made, or none. */
#pragma once
#include "overlay/memory_blobs.h"
#include "overlay/overlay.h"
#include "overlay/pathspec.h"

struct apply_options {
    bool check;   /* only find out whether it would apply */
    bool reverse; /* undo the changes */
    bool markers; /* write conflict markers, or skip a file that cannot have them */
    bool again;   /* also apply what the user has reverted, or an older round */
    /* Each of these may be NULL. */
    const char *receipts; /* from receipts_folder */
    const char *job;      /* the id of the job that made the overlay */
    const struct pathspec *paths;
    const atomic_bool *cancelled; /* has no effect once the first file is changed */
    struct overlay *planned;      /* receives the changes from the folder's current files */
};

struct apply_report {
    size_t changed;          /* files that were written or deleted */
    size_t merged;           /* files that needed a three-way merge */
    size_t already;          /* files that had the change already */
    bool recovered;          /* an earlier, interrupted apply was rolled back */
    bool is_superseded;      /* a later round of the job is applied already */
    bool starts_over;        /* with `again`, or because the user undid the last apply */
    struct list conflicts;   /* files that were left as they are */
    struct list marked;      /* files with conflict markers */
    struct list reverted;    /* applied before, reverted by the user, and left so */
    struct error unrecorded; /* why no receipt was written, if its kind is set */
};

/* Blocks. `pool` has the overlay's contents. A conflict is ERR_CONFLICT, unless options->markers is
 * set. */
int apply_overlay(const char *folder, const struct overlay *overlay, struct memory_blobs *pool,
                  const struct apply_options *options, struct apply_report *report,
                  struct error *err);
/* Sets *applied to the job's version of each file as it was last applied to the folder, according
 * to the receipt. */
int apply_find_applied(const char *folder, const struct overlay *overlay, struct memory_blobs *pool,
                       const struct apply_options *options, struct tree **applied,
                       struct error *err);
void apply_report_release(struct apply_report *report);
