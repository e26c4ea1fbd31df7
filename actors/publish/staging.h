/* Asks git what `git add` would make of some files, under the settings and attributes that the
 * job's checkout had. It runs no filter program. All calls block. */
#pragma once
#include "actors/publish/internal.h"
#include "overlay/git/libgit2.h"
#include "overlay/git/scratch.h"

struct staging {
    const struct publishing *p;
    struct scratch scratch;
    const char *prefix; /* of the project's paths in `index` */
    git_index *index;
    git_odb *objects;
    struct list attributes; /* ATTRIBUTES for each file */
};

/* Stages `files`, deletions too, over the base commit. Close it also after a failure. */
int staging_open(struct staging *staging, const struct publishing *p, const struct tree *files,
                 struct error *err);
/* NULL if git would not add this path. */
const git_index_entry *staging_find(const struct staging *staging, const char *path);
/* The filter program that `git add` would have run on file number `at`, or NULL. */
const char *staging_filter(const struct staging *staging, size_t at);
void staging_close(struct staging *staging);
