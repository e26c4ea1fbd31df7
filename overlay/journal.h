/* Changes many files of a folder as one step.
 *
 * The new files are written to a stage inside the folder, then the plan, and all is synced. From
 * there on there are only renames: an old file into the stage, a new one out of it. Removing the
 * plan is the commit. A failure undoes the renames at once; after a kill, the next run finds the
 * plan and undoes them. */
#pragma once
#include <sys/stat.h>

#include "overlay/tree.h"

struct step {
    struct entry entry;
    size_t folders_size; /* of the part of the path that was there as folders */
    mode_t old_mode;     /* a replaced file passes on its permissions and its owner */
    uid_t owner;
    gid_t group;
};

struct journal {
    struct step *steps;
    size_t count;
};

void journal_add(struct journal *journal, const struct entry *entry, size_t folders_size,
                 const struct stat *old);
int journal_commit(const struct journal *journal, int root, struct blobs *blobs, struct error *err);
/* With `only_look`, an unfinished run is an error instead. */
int journal_recover(int root, bool only_look, bool *recovered, struct error *err);
void journal_release(struct journal *journal);
