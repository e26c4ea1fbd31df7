/* Instruction files and skills that hold for a project's folder but are not in its snapshot: those
 * above it in the repository, and instruction files that git ignores. They are read where the
 * folder is, and travel as a JSON array of {"path", "real", "text" or "hex", "executable"}. Paths
 * start at the top of the repository; "real" is the path without links. */
#pragma once
#include "overlay/snapshot.h"

/* For a snapshot_request. */
extern const char *const outside_files_watched[];

/* Blocks. Adds to the snapshot's warnings. `personal`: the folder is the job owner's own. */
cJSON *outside_files_read(const char *project, const char *start, bool personal,
                          struct snapshot *snapshot);
/* Blocks. Adds the absolute paths that outside_files_read opens above the project. */
void outside_files_list_needed(const char *project, const char *top, struct list *paths);
void outside_files_drop_hidden(cJSON *files, const char *prefix, const struct ignore *hide);
/* Blocks. Stores those that `hide` does not cover and that hold no known secret, as a tree. */
int outside_files_store(const cJSON *files, const char *prefix, const struct ignore *hide,
                        struct blobs *blobs, struct tree **tree, struct error *err);
