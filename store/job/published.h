/* What a job has published, and how its work is shown once it has moved to its branch's tip.
 *
 * A "publish" event has "pull_requests", as actors/publish/publish.h describes them, and "pushed",
 * the folders whose branches now hold the job's changes.
 *
 * After a move, the published changes are part of the base. That "base" event has "on_branch":
 *   "repos"   for each folder that has moved, the "fork", which is the commit where the branch left
 *             the pull request's base, and the "branch" unless that has been deleted
 *   "before"  the changes that turn the base's files into those of the forks
 *   "rounds"  the overlay's history up to the move
 *   "time"    of the move */
#pragma once
#include "store/job/state.h"

/* For a "publish" event, before it replaces the last one. */
void published_fold(struct job_state *state, const cJSON *event);
/* Returns the entry of "pull_requests" for a repository, or NULL. */
const cJSON *published_find(const struct job_state *state, const char *folder);
/* Returns the entry of "on_branch" for a repository, or NULL. */
const cJSON *published_move_of(const struct job_state *state, const char *folder);
/* Returns the commit that the view from published_whole_view starts from, or `base_commit` if the
 * repository has not moved. */
const char *published_fork(const struct job_state *state, const char *folder,
                           const char *base_commit);
/* Returns the files of the base with `changes`, as changes to the forks. So its changes are what
 * the pull requests show once `changes` are pushed. */
struct view published_whole_view(const struct job_state *state, struct tree *changes);
