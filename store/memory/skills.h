/* Skills in the SKILL.md format, and those that a project brings. */
#pragma once
#include "overlay/project_files.h"

#define SKILL_FILE "SKILL.md"
#define MAX_SKILL_DESCRIPTION 1024

/* The earlier one wins. It ends in NULL. */
extern const char *const project_skill_folders[];

/* Whether `text` is a good SKILL.md for a stored skill of this name. A project's need less. */
int skill_check(const char *name, const char *text, struct error *err);
/* Adds the files of the project's skills under /skills, each skill's name to `names`, and what was
 * left out to `warnings`. Blocks. */
void skills_of_project(const struct project_files *project, struct blobs *blobs,
                       struct tree_builder *files, struct list *names, struct list *warnings);
