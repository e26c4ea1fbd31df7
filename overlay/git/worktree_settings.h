/* Reads the part of a checkout's git config and rule files that git in the sandbox needs too. */
#pragma once
#include "overlay/git/run.h"
#include "overlay/git/worktree.h"

/* Where git keeps the repository's own rule files. */
struct rule_paths {
    const char *exclude, *attributes, *sparse;
};

/* Fills the worktree's `filters` and `folds_case`, and its repository's "config" and "files". Sets
 * *initial_branch to init.defaultBranch, or to NULL. */
int worktree_settings_read(struct worktree *worktree, const struct git *git,
                           const struct rule_paths *paths, char **initial_branch,
                           struct error *err);
/* Returns true if this setting may be copied to the sandbox. The key must be in lower case. */
bool worktree_setting_is_copied(const char *key);
