/* Finds a project's instruction files, such as AGENTS.md, and what they import. */
#pragma once
#include "base/map.h"
#include "overlay/project_files.h"
#include "store/memory/view.h"

#define MAX_INSTRUCTION_BYTES (64 * KIB)
#define MAX_INSTRUCTION_FILES 200
#define MAX_IMPORT_DEPTH 5
#define RULES_FOLDER ".claude/rules"

/* The names of a folder's instruction files, in the order in which the model gets them. The list
 * ends with NULL. */
extern const char *const instruction_names[];

struct instruction {
    char *path; /* as the model would write it */
    bool is_in_workspace;
    char id[17]; /* a hash of the text */
    struct buf text;
    size_t full_size; /* before the text was truncated */
};

struct instructions {
    struct instruction *items;
    size_t count;
    struct list warnings;
};

/* Blocks. If `touched` is empty, finds the instructions that apply from the top of the repository
 * down to the start folder. Otherwise it finds those that apply to the `touched` files of the
 * workspace. It reads no file that `policy`, which may be NULL, denies to the job's owner. */
int instructions_find(struct instructions *found, const struct memory_context *context,
                      const cJSON *policy, const struct list *touched, struct error *err);
/* A quick test that does not block. Returns false if instructions_find cannot find anything for
 * `touched` beyond what it finds for the start folder. */
bool instructions_may_exist(const struct project_files *files, const struct list *touched);
/* Writes the instructions whose ids are not in `given`, shortened to about `max_bytes` in all, and
 * adds their ids to `ids`. */
void instructions_write(struct instructions *found, const struct map *given, size_t max_bytes,
                        struct buf *out, struct list *ids);
void instructions_release(struct instructions *found);

/* Returns the path that an import in the file `from` refers to, or NULL if it leaves the
 * repository. */
char *instructions_import_path(const char *from, const char *import);
