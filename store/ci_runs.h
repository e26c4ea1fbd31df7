/* Remembers for a week which CI runs a commit has had, for a forge on which a token may read a run
 * but not list them. `repo` is as in a watch's key. These functions block. */
#pragma once
#include "store/store.h"

struct ci_runs {
    int64_t *ids;
    size_t count;
};

int ci_runs_add(struct store *store, const char *repo, const char *commit, int64_t run,
                struct error *err);
/* Adds the commit's newest runs. The caller frees `ids`, also after a failure. */
int ci_runs_list(struct store *store, const char *repo, const char *commit, struct ci_runs *runs,
                 struct error *err);
