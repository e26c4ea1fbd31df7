/* Packs a project's git history into files for the sandbox's .git folders. The packs have the
 * objects and tags that lead to the base commit, and nothing else of the repository. */
#pragma once
#include <stdatomic.h>

#include "base/json.h"
#include "overlay/tree.h"
#include "overlay/withhold.h"

struct history_file {
    char *name; /* the whole path in the workspace, such as "vendor/lib/.git/shallow" */
    size_t size;
    struct hash hash; /* of the content */
    int fd;
    bool is_immutable; /* a part of a pack, whose name identifies its content */
};

struct history {
    struct history_file *files;
    size_t count;
};

struct history_request {
    /* Patterns for hidden paths, one per line. They include the paths in `withheld`. */
    const char *hide;
    struct list withheld; /* credential files that are kept from the job */
    struct tree *base;    /* the files that the job does get */
    struct secret_finder secrets;
    char *cache;            /* where packs are kept for the next job */
    size_t max_cache_bytes; /* 0 for the default */
    const atomic_bool *cancelled;
};

/* Blocks, but starts no process if the commit is cached. Appends the files for `repository`, which
 * is an element of snapshot.repositories. These are their paths below .git:
 *
 *   objects/pack/pack-HASH.{pack,idx}  one or more packs
 *   objects/pack/pack-HASH.mtimes      for a large pack; see history_pack.c
 *   objects/pack/pack-HASH.promisor    if objects are missing or omitted
 *   packed-refs                        present whenever there is history: the tags, and the
 *                                      replace refs of history_trees.h
 *   shallow                            for a shallow clone
 *
 * Adds a warning if the sandbox gets less than the repository has. It gets no history if any commit
 * has a hidden path that is not a credential. Returns -1 only for ERR_UNAVAILABLE (a full disk) and
 * ERR_CANCELLED. */
int history_open(struct history *history, const cJSON *repository,
                 const struct history_request *request, struct list *warnings, struct error *err);
/* Two histories have the same id exactly when they have the same files. Does not block. */
struct hash history_id(const struct history *history);
void history_release(struct history *history);
