/* Validates skills in the SKILL.md format, and finds those in a project. */
#pragma once
#include "overlay/project_files.h"

#define SKILL_FILE "SKILL.md"
#define MAX_SKILL_DESCRIPTION 1024

/* Where a project keeps skills, in order of priority. The list ends in NULL. */
extern const char *const project_skill_folders[];

/* Checks that `text` is a valid SKILL.md for a stored skill with this name. A project's own skills
 * are not held to these rules. */
int skill_check(const char *name, const char *text, struct error *err);
/* Adds the files of the project's skills to `files` under /skills, and each skill's name to
 * `names`, unless it is there already. Adds a warning for whatever is skipped. Blocks. */
void skills_of_project(const struct project_files *project, struct blobs *blobs,
                       struct tree_builder *files, struct list *names, struct list *warnings);
