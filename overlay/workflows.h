/* Finds the changed files that define CI. Those are pushed only when a person asks for it. */
#pragma once
#include "overlay/view.h"

/* Adds their paths, including those of deleted files. `prefix` is the project's folder in its
 * repository. */
void workflows_list_changed(const struct view *view, const char *prefix, struct blobs *blobs,
                            struct list *paths);
