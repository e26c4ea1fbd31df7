/* Rebuilds the commits that the model made in its sandbox, on top of the pull request's base. Each
 * passes the checks that the overlay does, since the remote keeps whatever any commit had. */
#pragma once
#include "actors/publish/internal.h"
#include "base/map.h"
#include "overlay/git/libgit2.h"

/* `base` is the commit to build on, and `uncommitted` is the set of paths in which the job's base
 * differs from it. Sets *last to the last new commit, or to NULL if there is none. If the commits
 * cannot be kept, this adds a warning and succeeds. Blocks. */
int replay_commits(struct publish_context *p, git_commit *base, const struct map *uncommitted,
                   git_commit **last, struct error *err);
/* Writes a commit with the job's identity, date and trailers. The caller frees *commit. */
int replay_write_commit(const struct publish_context *p, const git_commit *parent,
                        const git_oid *tree, const char *text, git_commit **commit,
                        struct error *err);
