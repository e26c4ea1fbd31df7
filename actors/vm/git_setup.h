/* Builds the script that creates a sandbox's git repositories. The result depends only on the base:
 * its files, and its "repositories" as overlay/snapshot.h describes them. */
#pragma once
#include "overlay/tree.h"

/* Each repository's list of files is uploaded to this path, with the repository's index
 * appended. */
#define GIT_SETUP_LIST ".git/base-files-"

/* The script expects the files, the history and the lists to have been uploaded. */
void git_setup_add_script(struct buf *script, const cJSON *repositories);
/* Appends the paths in one repository, each terminated by a NUL. A submodule counts as one path. */
void git_setup_list_files(struct buf *out, const cJSON *repositories, int index,
                          const struct tree *base);
