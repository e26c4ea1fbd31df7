/* Folders of installed packages. They are no part of a base: a local sandbox mounts them. */
#pragma once
#include "base/strlist.h"

/* For a folder that git does not track. An environment counts under any name, ignored or not. */
bool dependencies_is_folder(int parent, const char *name, bool is_ignored);
/* Adds those between a project and the top of its repository, as "../node_modules". */
void dependencies_find_hoisted(const char *project, const char *prefix, struct list *found);
