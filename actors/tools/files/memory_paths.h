/* Lets the file tools work on /memories, /skills and memory stores. When a call names such a path,
 * those files are added to its view under their absolute paths, which no workspace file has. The
 * tool treats them like any other file, and its changes to them are stored in memory when it
 * finishes. */
#pragma once
#include "actors/tools/tool.h"
#include "base/path.h"

static inline bool is_memory_path(const struct tool_call *call, const char *resolved)
{
    return memory_context_has(call->memory_context, resolved);
}

/* Returns 1 and sets *path to the canonical form if `given` is in memory or skills. Returns 0 if it
 * is not. */
int memory_paths_resolve(struct tool_call *call, const char *given, char **path, struct error *err);
/* Records that the model has been shown the file, or told that it does not exist. */
void memory_paths_note_shown(struct tool_call *call, const char *path);
/* Stores the call's changes to memory, either all or none. */
int memory_paths_commit(struct tool_call *call, struct error *err);
