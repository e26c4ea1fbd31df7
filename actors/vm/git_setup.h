/* Builds the script that creates a sandbox's git repositories. The result depends only on the base:
 * its files, and its "repositories" as overlay/snapshot.h describes them. */
#pragma once
#include "overlay/git/history.h"
#include "overlay/tree.h"

/* Each repository's list of files is uploaded to this path, with the repository's index
 * appended. */
#define GIT_SETUP_LIST ".git/base-files-"

/* The script expects the files, the history and the lists to have been uploaded. */
void git_setup_add_script(struct buf *script, const cJSON *repositories);
/* Prepares a workspace that holds an earlier base, which was set up with `old_repositories`, for
 * the upload of a new one. The script removes from the .git folders whatever the new base must not
 * have, except for the objects of a project without history, which git_setup_add_script then sorts
 * out. It prints the path of each file of `history` that is already there, one per line. With
 * `is_trusted`, no job has run in the workspace, and both arrays have the same paths. */
void git_setup_add_reuse_script(struct buf *script, const cJSON *old_repositories,
                                const cJSON *repositories, const struct history *history,
                                bool is_trusted);
/* Appends one repository's list: a header for the script, and then the paths. Each ends with a NUL.
 * A submodule counts as one path. */
void git_setup_list_files(struct buf *out, const cJSON *repositories, int index,
                          const struct tree *base);
