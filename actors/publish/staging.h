/* Finds out how `git add` would store some files, with the settings and attributes of the job's
 * checkout. It runs no filter program. All calls block. */
#pragma once
#include "actors/publish/internal.h"
#include "overlay/git/libgit2.h"
#include "overlay/git/scratch.h"

struct staging {
    const struct publish_context *p;
    struct scratch scratch;
    const char *prefix; /* of the project's paths in `index` */
    git_index *index;
    git_odb *objects;
    struct list attributes; /* ATTRIBUTES values for each file */
};

/* Stages `files`, including deletions, on top of the base commit. Call staging_close after a
 * failure too. */
int staging_open(struct staging *staging, const struct publish_context *p, const struct tree *files,
                 struct error *err);
/* Returns the staged entry, or NULL if git refuses to add this path. */
const git_index_entry *staging_find(const struct staging *staging, const char *path);
/* Returns the name of the filter that `git add` would have run on the file with index `at`, or
 * NULL. */
const char *staging_filter(const struct staging *staging, size_t at);
void staging_close(struct staging *staging);
