/* The history up to a base, as files for the sandbox's .git folders: the objects and the tags that
 * lead to one commit, and nothing else of the repository. */
#pragma once
#include <stdatomic.h>

#include "base/json.h"

struct history_file {
    char *name; /* the whole path in the workspace, such as "vendor/lib/.git/shallow" */
    int fd;
};

struct history {
    struct history_file *files;
    size_t count;
};

/* Blocks. Appends the files for `repository`, an element of snapshot.repositories. Below .git:
 *   objects/pack/pack-base.{pack,idx}  present whenever there is history
 *   objects/pack/pack-base.promisor    for a partial clone that lacks objects
 *   packed-refs                        the tags
 *   shallow                            for a shallow clone
 * Adds a warning where that is less than the repository has. There is no history if it ever held a
 * path that `hide` matches. Packs are kept in `cache` for the next job. Returns -1 only for
 * ERR_UNAVAILABLE (a full disk) and ERR_CANCELLED. */
int history_open(struct history *history, const cJSON *repository, const char *hide,
                 const char *cache, const atomic_bool *cancelled, struct list *warnings,
                 struct error *err);
void history_release(struct history *history);
