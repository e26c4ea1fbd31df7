/* Writes an overlay into a folder, all or nothing. */
#pragma once
#include "overlay/memory_blobs.h"
#include "overlay/overlay.h"
#include "overlay/pathspec.h"

struct apply_options {
    bool check;   /* only find out whether it would apply */
    bool reverse; /* take the changes out */
    bool markers; /* a conflict is written into the file or, where it cannot be, skipped */
    bool again;   /* also apply what the user has reverted, or an earlier round */
    /* Each of these may be NULL. */
    const char *receipts; /* from receipts_of */
    const char *job;      /* the id of the job that made the overlay */
    const struct pathspec *paths;
    const atomic_bool *cancelled; /* has no effect once the first file is changed */
};

struct apply_report {
    size_t changed, merged, already;
    bool recovered;          /* an earlier apply that was cut off has been undone */
    bool is_superseded;      /* a later round of the job is applied already */
    bool starts_over;        /* with `again`, or since the last apply was undone */
    struct list conflicts;   /* files that were left as they are */
    struct list marked;      /* files with conflict markers */
    struct list reverted;    /* applied before, reverted by the user, and left so */
    struct error unrecorded; /* why no receipt was written, if its kind is set */
};

int apply_overlay(const char *folder, const struct overlay *overlay, struct pool *pool,
                  const struct apply_options *options, struct apply_report *report,
                  struct error *err);
/* The job's version of each file as it was last applied to the folder, by the receipt. */
int apply_find_applied(const char *folder, const struct overlay *overlay, struct pool *pool,
                       const struct apply_options *options, struct tree **applied,
                       struct error *err);
void apply_report_release(struct apply_report *report);
