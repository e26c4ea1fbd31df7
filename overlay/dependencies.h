/* Recognizes folders of installed packages. They are not part of a job's base; a local sandbox
 * mounts them instead. */
#pragma once
#include "overlay/inputs.h"

/* Call this for a folder that git does not track. node_modules and .venv count only if git ignores
 * them. A Python or conda environment always counts, whatever its name. */
bool dependencies_is_folder(int parent, const char *name, bool is_ignored);
/* Adds the dependency folders that are above a project but inside its repository, as in
 * "../node_modules". */
void dependencies_find_hoisted(const char *project, const char *prefix, struct list *found);
/* Records the files that dependencies_is_folder is about to look for in the absolute `folder`. */
void dependencies_add_inputs(struct inputs *inputs, const char *folder);
