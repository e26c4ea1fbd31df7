/* Makes a sandbox's git repositories. The result depends on the base alone: its files, and its
 * "repositories" as overlay/snapshot.h describes them. */
#pragma once
#include "overlay/tree.h"

/* Each repository's list of files is put here, with the repository's index after it. */
#define GIT_SETUP_LIST ".git/base-files-"

/* The script expects the files, the history and the lists to be in place. */
void git_setup_add_script(struct buf *script, const cJSON *repositories);
/* Adds the paths in one repository, each with a NUL. A submodule is one path. */
void git_setup_list_files(struct buf *out, const cJSON *repositories, int index,
                          const struct tree *base);
