/* The checks that every delivery of an overlay passes before anything is written: each kind of
 * apply, `pr` and `publish`. What only the job knows travels in the overlay's notes, so a zip is
 * checked as its job would be. All calls block. */
#pragma once
#include "config/config.h"
#include "overlay/overlay.h"

enum delivery_kind { DELIVER_TO_FOLDER, DELIVER_TO_BRANCH, DELIVER_TO_REMOTE };

struct delivery {
    enum delivery_kind kind;
    const struct overlay *overlay;
    const struct tree *files; /* those of its changes that are to be delivered */
    struct blobs *blobs;
    const char *folder; /* where its paths start, unless it goes to a remote */
};

/* This process may not have run the job, and so may never have read the secrets. Of the models,
 * only `model`, which may be NULL, has a command run for its key. */
void delivery_learn_secrets(const struct config *config, const char *model,
                            const atomic_bool *cancelled);
/* ERR_CONFLICT is a refusal. */
int delivery_check(const struct delivery *delivery, struct error *err);
