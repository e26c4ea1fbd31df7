/* A receipt records what of one job's overlay was applied to one folder. It is itself an overlay,
 * kept as a zip in RECEIPTS_FOLDER/HASH-OF-THE-FOLDER/ in the state folder. */
#pragma once
#include "overlay/memory_blobs.h"
#include "overlay/overlay.h"

#define RECEIPTS_FOLDER "applied"

struct receipt {
    /* Each file as the job had it when it was last applied. The last of its rounds is the one that
     * was applied. */
    struct overlay applied;
    struct tree *reverted; /* paths that the user had reverted before the last apply */
    bool is_partial;       /* some paths of that round were not applied */
    char *job;             /* NULL if only a zip was given */
    char *file;            /* the receipt's own path */
};

/* Returns the folder with the receipts for `folder`, which must be a real path. */
char *receipts_folder(const char *state, const char *folder);

/* Loads the receipt of any round of the job that made `overlay`, or leaves an empty one. `job` may
 * be NULL. The contents go to `pool`. */
void receipt_find(struct receipt *receipt, const char *receipts, const struct overlay *overlay,
                  const char *job, struct memory_blobs *pool);
bool receipt_same(const struct receipt *a, const struct receipt *b);
/* Writes a receipt under a temporary name. It takes effect only with receipts_finish. */
int receipt_prepare(const struct receipt *receipt, struct blobs *blobs, struct error *err);
/* Commits the prepared receipt if `is_applied`, and otherwise discards it. */
void receipts_finish(const char *receipts, bool is_applied);
/* Removes the receipts that no apply has changed for `age_s`. */
void receipts_expire(const char *state, double age_s);
void receipt_release(struct receipt *receipt);
