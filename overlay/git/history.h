/* The history up to a base, as files for the sandbox's .git folders: the objects and the tags that
 * lead to one commit, and nothing else of the repository. */
#pragma once
#include <stdatomic.h>

#include "base/json.h"
#include "overlay/tree.h"
#include "overlay/withhold.h"

struct history_file {
    char *name; /* the whole path in the workspace, such as "vendor/lib/.git/shallow" */
    int fd;
};

struct history {
    struct history_file *files;
    size_t count;
};

struct history_request {
    const char *hide; /* rules, one a line, with those for `withheld` */
    struct list withheld;
    struct tree *base;
    struct secret_finder secrets;
    char *cache;             /* where packs are kept for the next job */
    char *stat_cache_folder; /* where searches for secrets are remembered */
    const atomic_bool *cancelled;
};

/* Blocks. Appends the files for `repository`, an element of snapshot.repositories. Below .git:
 *   objects/pack/pack-base.{pack,idx}  present whenever there is history
 *   objects/pack/pack-base.promisor    where objects are missing or left out
 *   objects/pack/pack-trees.{pack,idx} where credentials are left out; see history_trees.h
 *   packed-refs                        the tags, and the replace refs for those trees
 *   shallow                            for a shallow clone
 * Adds a warning where that is less than the repository has. There is no history if it ever held a
 * path that `hide` matches and that is no credential. Returns -1 only for ERR_UNAVAILABLE (a full
 * disk) and ERR_CANCELLED. */
int history_open(struct history *history, const cJSON *repository,
                 const struct history_request *request, struct list *warnings, struct error *err);
void history_release(struct history *history);
