/* Functions that the worktree*.c files share. All of them block. */
#pragma once
#include "overlay/git/run.h"
#include "overlay/git/worktree.h"

#define HEADS "refs/heads/"
#define ORIGIN "refs/remotes/origin/"

/* worktree_find.c */
/* Returns the options for running git in the work tree `top`. `git_dir` may be NULL. */
struct git worktree_git(const char *top, const char *git_dir, const atomic_bool *cancelled);
/* Returns true if git ignores the folder `prefix` of the work tree. */
bool worktree_ignores_folder(const char *top, const char *git_dir, const char *prefix);
/* Returns the work tree that the user's own git would use with this GIT_DIR, or NULL. */
char *worktree_of_git_dir(const char *git_dir);
/* Returns true if the repository at `top`, which may be NULL, is to be used instead of the one that
 * GIT_DIR names. */
bool worktree_overrides_git_dir(const char *top, const char *named_top, const char *git_dir);

/* worktree_files.c */
/* Fills `listed` and `is_ignored`. */
int worktree_list_files(struct worktree *worktree, struct git git, struct error *err);
/* Fills `spellings` from `listed`. */
void worktree_index_spellings(struct worktree *worktree);

/* worktree_inputs.c */
/* Records git itself and the config files that it looks for outside a repository. */
void worktree_add_global_inputs(const struct worktree *worktree);
/* Records the file that a setting is from, unless `seen` has it, and any file that it includes. */
void worktree_add_setting_inputs(const struct worktree *worktree, struct list *seen,
                                 const char *origin, const char *key, const char *value);
/* Records the repository's own files. `commit` and `tree` are HEAD's ids, or "". */
void worktree_add_repository_inputs(const struct worktree *worktree, const char *git_dir,
                                    const char *common_dir, const char *commit, const char *tree);

/* worktree_refs.c */
/* Describes the default branch in the repository's "refs". `initial_branch` is init.defaultBranch,
 * or NULL. */
void worktree_add_default_branch(struct worktree *worktree, const struct git *git,
                                 const char *initial_branch);
