/* Lets the tracker take over a workspace that came from a snapshot, at a cost that depends on what
 * has changed and not on the size of the project.
 *
 * The server lists the files of the base. If the workspace is an overlay, a folder that no layer
 * above the base has is known to be unchanged. Its node stays lazy: it has no children, and is
 * neither scanned nor watched. A container cannot see its layers, and tells such a folder by its
 * ctime. Without an overlay every folder is scanned, and times and the server's hints say which
 * files a job has written. */
#pragma once
#include "vm/guest/sync/tracker_tree.h"

/* Appends a piece of the FILE_LISTING. */
void adoption_receive(const char *bytes, size_t size, bool is_first);
/* Makes `root` the top of the listed base. */
void adoption_start(int workspace, struct node *root);
void adoption_clear(void);

/* Returns true if the listed base has a file or a folder at `path`. */
bool adoption_base_has(const char *path);
/* Adds the base's files below a folder to a set. */
void adoption_add_files(const char *folder, struct map *paths);
/* Returns the mtime that all files of a base have, or 0 if no base is listed. */
time_t adoption_base_time(void);

/* Gives a lazy folder its children and its ignore rules. */
void adoption_load(struct node *folder, const char *path);
/* Loads the folders that lead to `path`, and marks it for the next scan. */
void adoption_load_path(const char *path);
/* Loads the base's files that are no longer in git's index, since ignore rules now apply to them.
 */
void adoption_load_untracked(void);

/* Returns true if a folder is on the workspace's overlay, and is exactly as in the base. */
bool adoption_is_pristine(const char *path, const struct stat *status);
/* Returns true for a folder that is a mount of its own, about which the layers say nothing. */
bool adoption_is_mount(const struct stat *status);
/* Returns true if a job may have written this file, on this VM or before the snapshot. */
bool adoption_was_written(const char *path, const struct stat *status);
/* Returns true if setup has made this file, which is not in the base, and no job has written it. */
bool adoption_is_from_setup(const char *path, const struct stat *status);
/* Returns true if git's indexes may have stale inode numbers, as they do after a copy. */
bool adoption_has_stale_indexes(void);
/* Returns true if the upper layer cannot be watched, so that each scan must check the lazy folders.
 */
bool adoption_must_poll(void);
/* Opens the folder in the overlay's upper layer, or returns -1. */
int adoption_open_upper(const char *path);
