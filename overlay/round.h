/* Works out what is new in an overlay, given the receipt of the job's last apply to the folder. */
#pragma once
#include "overlay/apply.h"
#include "overlay/receipt.h"

struct round {
    int root;
    const struct overlay *overlay;
    const struct apply_options *options;
    struct pool *pool;
    struct apply_report *report;
    struct receipt receipt;
    struct view applied;   /* the receipt's files, less those that are to be applied again */
    struct tree *wanted;   /* each path of the overlay or the receipt, as it should become */
    struct tree *chosen;   /* those of them that the options name */
    struct tree *reverted; /* applied paths whose change the user has taken out again */
    struct overlay work;   /* from the applied files to the wanted ones, chosen or not */
};

/* Fills all after `report`. */
int round_open(struct round *round, struct error *err);
/* The receipt once the chosen paths are applied, except for those in `skipped`. */
struct receipt round_receipt(const struct round *round, const struct map *skipped);
void round_release(struct round *round);
