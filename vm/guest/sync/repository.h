/* What the tracker needs from the workspace's git repositories: their ignore rules, and which paths
 * they track. All paths start at the workspace. */
#pragma once
#include "base/ignore.h"

struct repository;

enum folder_role {
    FOLDER_PLAIN,     /* also a repository that a command made: its files are the job's work */
    FOLDER_SUBMODULE, /* a repository of the base, with rules and an index of its own */
    FOLDER_WORKTREE,  /* a further checkout, from `git worktree add` */
};

/* Each includes the one before it. */
enum repository_change { REPOSITORY_SAME, REPOSITORY_INDEX, REPOSITORY_RULES };

enum folder_role repository_role(const char *folder);
struct repository *repository_open(const char *folder);
void repository_free(struct repository *repository);
/* Notices what has changed in any of them. */
enum repository_change repositories_refresh(void);
/* Whether a command has staged, committed, stashed, switched branches or added a worktree. With a
 * filter it is assumed, since checking out a single file leaves no trace. */
bool repositories_have_activity(void);

/* The second runs `git add -f` on the queued files, so that git moves and stashes them too. */
void repository_queue_add(struct repository *repository, const char *path);
void repositories_add_queued(void);

/* Writes the committed changes that a narrower sparse checkout has taken off the disk. */
void repositories_restore_skipped_changes(void);

/* The rules below those of every .gitignore. */
const struct ignore *repository_rules(const struct repository *repository);
/* These may run git. A folder is tracked if a file in it is. */
bool repository_tracks(struct repository *repository, const char *path);
/* Whether a sparse checkout keeps the file off the disk, so that its absence is no deletion. */
bool repository_skips(struct repository *repository, const char *path);
/* Whether the index has a submodule at exactly this path. */
bool repository_has_submodule(struct repository *repository, const char *path);
/* Whether git has just written or added the file, and finds it as in the commit that the job began
 * on. Its bytes may still differ from the base's: in their line endings, or because a sparse
 * checkout had left it out. */
bool repository_has_restored(struct repository *repository, const char *path);
/* False where there is no git, or a command has removed, replaced or broken the repository. */
bool repository_is_intact(struct repository *repository);
