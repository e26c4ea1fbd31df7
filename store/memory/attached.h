/* The memory stores and skills that a job's definition attaches. Such a job sees these instead of
 * its owner's /memories and stored skills, because one account may serve many people.
 *
 * Each of context->stores has "id", "path" (where the job sees it), "read_only", "name",
 * "description" and "instructions". Each of context->skills has a "name", and the id of a "version"
 * unless it is the skill of that name in /skills. Ids are looked up in the job's own account. The
 * functions that take `err` block. */
#pragma once
#include "store/memory/view.h"

#define SKILL_VERSION "skill_version" /* the type of the object; its "_files" has a "tree" */

/* Returns the attached store that holds the path, or NULL. */
const cJSON *attached_store_at(const struct memory_context *context, const char *path);
/* Returns the file's path under /stores, or NULL if it is in no attached store. */
char *attached_stored_path(const struct memory_context *context, const char *path);

/* The parts of memory_view_open, memory_view_fill and memory_context_write for such a job. */
int attached_open(struct memory_view *memory_view, const struct memory_context *context,
                  struct error *err);
int attached_add_stores(struct memory_view *memory_view, const struct memory_context *context,
                        bool is_retry, struct tree_builder *files, struct error *err);
/* Also adds each skill's name to `names`. */
int attached_add_skills(struct memory_view *memory_view, const struct memory_context *context,
                        struct tree_builder *files, struct list *names, struct error *err);
int attached_write(const struct memory_context *context, struct memory_change *changes,
                   size_t count, bool whole, struct error *err);
