/* Commits an overlay with the user's own git, so that their identity, line endings and filters
 * apply. It uses an index and a work tree of its own, and changes no ref. */
#pragma once
#include "overlay/memory_blobs.h"
#include "overlay/overlay.h"

struct new_commit {
    char *top, *id;
};

struct committing {
    struct memory_blobs *pool;
    const char *message, *scratch; /* `scratch` is an empty folder */
    const char *top;               /* of the outermost repository */
    /* Whether the parent is the job's base commit. If so, what differs from it in the job's base
     * was uncommitted work, and is no conflict. */
    bool is_on_base;
    /* The overlay was made on an older commit, so the parent may have it, or a later version. */
    bool may_be_committed;
    /* The results. Each call adds to these. */
    struct list uncommitted; /* files whose uncommitted work got a commit before the job's */
    struct list ignored;     /* files of the job's base that git ignores, which are left out */
    struct list superseded;  /* with `may_be_committed`: files that stay as the parent has them */
    struct map changed;      /* a set of the files that the job's commits were given */
    struct new_commit *commits; /* the newest commit of each changed submodule, then of `top` */
    size_t count, repositories;
};

/* The overlay's paths start at the top. `parent` is NULL in a repository without commits.
 * Returns 1, 0 if there was nothing to commit, or -1. */
int branch_commit(struct committing *c, const char *parent, const struct overlay *overlay,
                  struct error *err);
void committing_release(struct committing *c);

/* Runs git in `folder` with the user's settings. Returns its output less the last newline, or
 * NULL. The arguments end with NULL. */
__attribute__((sentinel)) char *branch_git(const char *folder, struct error *err, ...);
