/* Skills in the SKILL.md format, and those that a project brings. */
#pragma once
#include "overlay/view.h"

#define SKILL_FILE "SKILL.md"
#define SKILL_DESCRIPTION_MOST 1024

/* The earlier one wins. It ends in NULL. */
extern const char *const project_skill_folders[];

/* A key of the front matter, on one line; NULL if it is absent or empty. */
char *skill_field(const char *text, const char *key);
/* Whether `text` is a good SKILL.md for a folder of this name. */
int skill_check(const char *name, const char *text, struct error *err);
/* Adds the files of the project's skills under /skills, and each skill's name to `names`. Blocks.
 */
void skills_of_project(struct tree *base, struct blobs *blobs, struct tree_builder *files,
                       struct list *names);
