/* The part of a checkout's git config and rule files that the sandbox's git needs too. */
#pragma once
#include "overlay/git/run.h"
#include "overlay/git/worktree.h"

/* Where git keeps the repository's own rule files. */
struct rule_paths {
    const char *exclude, *attributes, *sparse;
};

/* Fills the checkout's `filters` and `folds_case`, and its repository's "config" and "files".
 * Returns the name that new repositories give their first branch, if one is set, in
 * *initial_branch. */
int checkout_read_settings(struct checkout *checkout, const struct git *git,
                           const struct rule_paths *paths, char **initial_branch,
                           struct error *err);
/* Whether the sandbox's git may be given this setting. The key is in lower case. */
bool checkout_setting_is_carried(const char *key);
