/* Finds a project's instruction files, such as AGENTS.md, and what they import. */
#pragma once
#include "base/map.h"
#include "overlay/project_files.h"
#include "store/memory/view.h"

#define MAX_INSTRUCTION_BYTES (64 * KIB)
#define MAX_INSTRUCTION_FILES 200
#define MAX_IMPORT_DEPTH 5
#define RULES_FOLDER ".claude/rules"

/* Those of one folder, in the order in which they are given. It ends with NULL. */
extern const char *const instruction_names[];

struct instruction {
    char *path; /* as the model would write it */
    bool is_in_workspace;
    char id[17]; /* of the text */
    struct buf text;
    size_t full_size;
};

struct instructions {
    struct instruction *items;
    size_t count;
    struct list warnings;
};

/* Blocks. With no `touched` paths, finds what holds from the repository's top down to the start
 * folder. Otherwise finds what holds for those files of the workspace. It reads no file that
 * `policy`, which may be NULL, keeps from the pass's owner. */
int instructions_find(struct instructions *found, const struct memory_context *pass,
                      const cJSON *policy, const struct list *touched, struct error *err);
/* Does not block. False if instructions_find could find nothing for `touched` that it does not find
 * for the start folder. */
bool instructions_may_exist(const struct project_files *files, const struct list *touched);
/* Writes those whose ids are not in `given`, in about `max_bytes`, and adds their ids to `ids`. */
void instructions_write(struct instructions *found, const struct map *given, size_t max_bytes,
                        struct buf *out, struct list *ids);
void instructions_release(struct instructions *found);

/* The path that an import in the file `from` names; NULL if it leaves the repository. */
char *instructions_import_path(const char *from, const char *import);
