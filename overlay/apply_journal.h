/* Changes many files of a folder atomically.
 *
 * First the new files and then the plan are written to a staging folder (the stage) inside the
 * folder, and synced. After that there are only renames: each old file moves into the stage, and
 * each new file out of it. The last rename commits the change. After a failure the renames are
 * undone at once. After a crash the next run finds the plan, and undoes the renames unless all of
 * them were made. */
#pragma once
#include <sys/stat.h>

#include "overlay/tree.h"

/* A new folder that must get restricted permissions. */
struct private_folder {
    size_t path_size; /* its path is this many bytes of the step's path */
    mode_t mode;
};

/* Writes one file, or deletes it if the entry's mode is 0. */
struct step {
    struct entry entry;
    /* The length of the leading part of the path that already existed as folders. */
    size_t folders_size;
    /* The new file inherits the permissions and owner of the file that it replaces or was moved
     * from. 0 if there is none. */
    mode_t old_mode;
    uid_t owner;
    gid_t group;
    struct private_folder *private_folders;
    size_t private_count;
};

struct journal {
    struct step *steps;
    size_t count;
};

/* `old` is the status of the file that is replaced, or NULL. */
void apply_journal_add(struct journal *journal, const struct entry *entry, size_t folders_size,
                       const struct stat *old);
/* Carries out the steps. `cancelled` may be NULL, and has no effect after the first rename. */
int apply_journal_commit(const struct journal *journal, int root, struct blobs *blobs,
                         const atomic_bool *cancelled, struct error *err);
/* Removes the plan and the stage, after a commit or RECOVERY_FINISHED. */
void apply_journal_finish(int root);
/* Returns -1 with ERR_CANCELLED if the apply was cancelled. */
int apply_journal_check_cancelled(const atomic_bool *cancelled, struct error *err);

enum recovery { RECOVERY_NONE, RECOVERY_UNDONE, RECOVERY_FINISHED };

/* Finishes or undoes an interrupted run. With `check_only`, a run that would have to be undone is
 * an error instead. */
int apply_journal_recover(int root, bool check_only, enum recovery *found, struct error *err);
void apply_journal_release(struct journal *journal);
