/* What the tracker needs to know about the git repositories in the workspace: their ignore rules,
 * and which paths they track. All paths are relative to the workspace. */
#pragma once
#include <sys/stat.h>

#include "base/ignore.h"

struct repository;

enum folder_role {
    FOLDER_PLAIN, /* includes a repository that a command created, whose files are the job's work */
    FOLDER_SUBMODULE, /* a repository from the base, with its own ignore rules and index */
    FOLDER_WORKTREE,  /* an additional checkout, from `git worktree add` */
};

/* What has changed, in increasing order: each value implies the ones before it. */
enum repository_change { REPOSITORY_SAME, REPOSITORY_INDEX, REPOSITORY_RULES };

enum folder_role repository_role(const char *folder);
struct repository *repository_open(const char *folder);
void repository_free(struct repository *repository);
/* Checks all open repositories, and returns the largest change since the last call. */
enum repository_change repositories_refresh(void);
/* Returns true if a command has staged, committed, stashed, switched branches or added a worktree.
 * If a repository has filters this is assumed, because checking out a single file leaves no
 * trace. */
bool repositories_have_activity(void);

/* In a workspace from a snapshot, only `was_written` knows whether a job has changed an index.
 * Returns true if one has. */
bool repositories_adopt(bool (*was_written)(const char *path, const struct stat *status));

/* The first queues an ignored file. The second adds the queued files to the index, so that git
 * commands such as mv and stash handle them too. */
void repository_queue_add(struct repository *repository, const char *path);
void repositories_add_queued(void);

/* Checks out again the changed files that a narrowed sparse checkout has removed from the disk, so
 * that they can be reported. */
void repositories_restore_skipped_changes(void);

/* Returns the ignore rules that apply where no .gitignore matches. */
const struct ignore *repository_rules(const struct repository *repository);
/* The remaining functions may run git. A folder counts as tracked if a file in it is. */
bool repository_tracks(struct repository *repository, const char *path);
/* Returns true if a sparse checkout excludes the file, so that its absence is not a deletion. */
bool repository_skips(struct repository *repository, const char *path);
/* Returns true if the index has a submodule at exactly this path. */
bool repository_has_submodule(struct repository *repository, const char *path);
/* Returns true if git has just written or added the file, and considers it unchanged from the job's
 * starting commit. Its bytes may still differ from the base's, because of line endings or because a
 * sparse checkout had excluded it. */
bool repository_has_restored(struct repository *repository, const char *path);
/* Returns false if git is missing, or a command has removed, replaced or broken the repository. */
bool repository_is_intact(struct repository *repository);
