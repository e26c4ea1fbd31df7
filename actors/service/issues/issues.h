/* The loop from an issue to a merged pull request, for hooks of the kind "issues".
 *
 * A webhook is only a hint, which makes a watch due (store/watches.h). A pass then reads the forge
 * and the job, and makes up the difference: it tells the job what is new, and writes the status
 * comment and the replies. A pass is safe to repeat, or to cut short at any point. All functions
 * block. */
#pragma once
#include "actors/forge/forge.h"
#include "store/watches.h"

/* Returns 1 if the hint is about something that the hook follows, 0 if not, or -1. */
int issues_take_hint(struct store *store, const struct config *config, const cJSON *hook,
                     const struct forge_kind *kind, const struct forge_hint *hint,
                     struct error *err);
/* For a new config: begins to follow its repositories, and looks for what was missed. */
int issues_load(struct store *store, const struct config *config, struct error *err);

struct issue_work {
    struct store *store;
    const struct config *config;
    struct watch_key key;
    bool wakes_jobs; /* output */
};

/* Runs one pass. Only a failure of the store is returned; after any other, the watch is due again
 * later. */
int issues_reconcile(struct issue_work *work, const atomic_bool *cancelled, struct error *err);
