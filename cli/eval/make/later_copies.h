/* A sandbox shows more than the task's base: toolchains, caches, mounts, an image, whatever `setup`
 * installs. A later version of the project in any of them gives the answer away. So a script
 * searches a sandbox for files that have a changed file's name, lines that it kept, and lines that
 * the commit added. It also looks for the repository itself. */
#pragma once
#include "base/buf.h"

/* A grader's output is bounded, which limits the commits that one search can report on. */
#define LATER_COPIES_MAX_COMMITS 20

/* What to search for on behalf of one commit. */
struct later_copies {
    struct buf script;
    size_t files;
};

void later_copies_add_file(struct later_copies *copies, const char *commit, const char *path,
                           const struct buf *old, const struct buf *new);
/* `searches` is the `script` of each commit, joined. */
char *later_copies_script(const char *searches, const char *git_dir);
/* Returns the path that the script's output has for this commit, or NULL. */
char *later_copies_found(const char *output, const char *commit);
