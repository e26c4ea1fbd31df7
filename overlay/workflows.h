/* Finds the changed files that define CI. Only a person may push those. */
#pragma once
#include "overlay/view.h"

/* Includes deleted files. `prefix` is the project's folder in its repository. */
void workflows_list_changed(const struct view *view, const char *prefix, struct blobs *blobs,
                            struct list *paths);
