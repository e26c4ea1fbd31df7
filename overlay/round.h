/* Works out what is new in an overlay, given the receipt of the job's last apply to the folder. A
 * round is one version of a job's overlay; each follow-up adds one. */
#pragma once
#include "overlay/apply.h"
#include "overlay/receipt.h"

struct round {
    int root; /* the folder that is applied to */
    const struct overlay *overlay;
    const struct apply_options *options;
    struct memory_blobs *pool;
    struct apply_report *report;
    struct receipt receipt;
    struct view applied;   /* the receipt's files, without those to apply again */
    struct tree *wanted;   /* each path of the overlay or the receipt, as it should become */
    struct tree *chosen;   /* the wanted paths that the options select */
    struct tree *reverted; /* applied paths whose change the user has since undone */
    struct overlay work;   /* from the applied files to the wanted ones, chosen or not */
};

/* The caller sets the fields up to `report`, and this fills in the rest. */
int round_open(struct round *round, struct error *err);
/* Returns the receipt for when the chosen paths have been applied, except those in `skipped`. */
struct receipt round_receipt(const struct round *round, const struct map *skipped);
void round_release(struct round *round);
