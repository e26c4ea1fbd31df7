/* Changes many files of a folder as one step.
 *
 * The new files are written to a stage inside the folder, then the plan, and all is synced. From
 * there on there are only renames: an old file into the stage, a new one out of it. The last
 * rename is the commit. A failure undoes the renames at once; after a kill, the next run finds the
 * plan, and undoes them unless all were made. */
#pragma once
#include <sys/stat.h>

#include "overlay/tree.h"

/* A folder that a step makes, and that not everybody may enter. */
struct private_folder {
    size_t path_size;
    mode_t mode;
};

struct step {
    struct entry entry;
    size_t folders_size; /* of the part of the path that was there as folders */
    mode_t old_mode;     /* a replaced or moved file passes on its permissions and its owner */
    uid_t owner;
    gid_t group;
    struct private_folder *private_folders;
    size_t private_count;
};

struct journal {
    struct step *steps;
    size_t count;
};

void journal_add(struct journal *journal, const struct entry *entry, size_t folders_size,
                 const struct stat *old);
/* `cancelled`, which may be NULL, is obeyed until the first rename. */
int journal_commit(const struct journal *journal, int root, struct blobs *blobs,
                   const atomic_bool *cancelled, struct error *err);
/* Removes the plan and the stage, after a commit or RECOVERY_FINISHED. */
void journal_finish(int root);
int journal_check_cancelled(const atomic_bool *cancelled, struct error *err);

enum recovery { RECOVERY_NONE, RECOVERY_UNDONE, RECOVERY_FINISHED };

/* With `only_look`, an unfinished run is an error instead. */
int journal_recover(int root, bool only_look, enum recovery *found, struct error *err);
void journal_release(struct journal *journal);
