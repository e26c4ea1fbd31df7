/* The commits that the model has made in its sandboxes. A "commits" event has all that one
 * repository has on top of the job's base:
 *
 *   folder      its place in the workspace, or ""
 *   repository  an id that stays the same when the sandbox is saved and restored
 *   head        its HEAD
 *   at          the event's seq, which a fork does not renumber
 *   commits     oldest first, each {"id", "message", "changes"}; paths start at `folder`
 *   problem     instead of "commits": why they cannot be kept
 *   only_files  instead of either: describes commits that were made where they were not recorded
 *
 * A later event for the same repository replaces it. A new sandbox has a new repository, whose
 * commits follow those of the earlier one. */
#pragma once
#include "base/json.h"

/* `log` is an array of such events, or NULL. Takes ownership of `event`. */
void model_commits_add(cJSON **log, cJSON *event);
/* Forgets the events from this seq on. */
void model_commits_rewind(cJSON *log, int64_t before);
/* The commits do not fit a new base. If that is the tip of the job's branch, those that are not on
 * it yet remain as a problem, so that the user is told. */
void model_commits_on_new_base(cJSON *log, bool is_on_branch);
/* Notes that a branch now has the work of all the folder's events so far. NULL clears all
 * such notes, for a fork. */
void model_commits_mark_published(cJSON *log, const char *folder);
/* Returns the HEAD that was last recorded for the repository, or NULL. */
const char *model_commits_head(const cJSON *log, const char *folder, const char *repository);
/* Adds references to the folder's commits to the array, oldest first. Returns why they cannot be
 * kept, or NULL. With `only_new`, leaves out what has been published. */
const char *model_commits_list(const cJSON *log, const char *folder, bool only_new, cJSON *commits);
/* Notes that a sandbox in which git was used has been lost before its commits were recorded. */
void model_commits_note_loss(cJSON **log);
/* Adds each "only_files" that concerns the folder, once. */
void model_commits_list_only_files(const cJSON *log, const char *folder, bool only_new,
                                   struct list *texts);
