/* Makes one base from several repositories, each in its own folder. The workspace around them is
 * like a project that is in no repository.
 *
 * The "base" event gets "repos", which has for each folder:
 *   "url"     without credentials; or a path on this machine
 *   "ref"     as it was asked for; absent for the default branch
 *   "branch"  the branch that is checked out; absent for a detached HEAD
 *   "commit"
 *   "error"   in place of the last two, for a definition's repository that the job does without:
 *             a "message", and a "cause", which is "authentication", "forbidden", "not_found",
 *             "checkout" or "clone"
 *
 * The folder "" is the workspace itself, and is then the only one. */
#pragma once
#include "actors/job/project/snapshot_project.h"

/* Blocks. Fills the work's `snapshot` and `repos`. */
int snapshot_repos(struct base_work *work, const struct snapshot_request *request,
                   struct error *err);
