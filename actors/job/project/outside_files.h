/* Reads the instruction files and skills that apply to a project's folder but are not in its
 * snapshot: those above it in the repository, and instruction files that git ignores. They are read
 * on the machine that has the folder, and may be uploaded, so they are a JSON array of {"path",
 * "real", "text" or "hex", "executable"}. Paths start at the top of the repository, and "real" is
 * the path with links resolved. */
#pragma once
#include "overlay/snapshot.h"

/* The names for snapshot_request.watched. */
extern const char *const outside_files_watched[];

/* Blocks. Returns the array, and adds to the snapshot's warnings. `personal` means that the folder
 * belongs to the job's owner, so CLAUDE.local.md is read too. */
cJSON *outside_files_read(const char *project, const char *start, bool personal,
                          struct snapshot *snapshot);
/* Blocks. Adds the absolute paths above the project that outside_files_read would open. */
void outside_files_list_needed(const char *project, const char *top, struct list *paths);
/* Removes the files that `hide` matches from the array. */
void outside_files_drop_hidden(cJSON *files, const char *prefix, const struct ignore *hide);
/* Blocks. Stores the files as a tree, except those that `hide` matches or that contain a known
 * secret. */
int outside_files_store(const cJSON *files, const char *prefix, const struct ignore *hide,
                        struct blobs *blobs, struct tree **tree, struct error *err);
