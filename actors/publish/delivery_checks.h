/* The checks that an overlay must pass before it is written anywhere: by each kind of apply, by
 * `pr` and by `publish`. Facts that only the job knows are stored in the overlay's notes, so a zip
 * gets the same checks as its job. All calls block. */
#pragma once
#include "config/config.h"
#include "overlay/overlay.h"

enum delivery_kind { DELIVER_TO_FOLDER, DELIVER_TO_BRANCH, DELIVER_TO_REMOTE };

struct delivery {
    enum delivery_kind kind;
    const struct overlay *overlay;
    const struct tree *files; /* the subset of its changes that is to be delivered */
    struct blobs *blobs;
    const char *folder; /* where its paths start; unused for a remote */
};

/* Reads the config's secrets, so that delivery_check can search for them even if this process did
 * not run the job. A command that fetches a model's key is run only for `model`, which may be
 * NULL. */
void delivery_learn_secrets(const struct config *config, const char *model,
                            const atomic_bool *cancelled);
/* Returns -1 with ERR_CONFLICT if the delivery is refused. */
int delivery_check(const struct delivery *delivery, struct error *err);
