/* The file tools on /memories and /skills. Once a call names such a path, those files join its
 * view under their absolute paths, which no file of the workspace has. So each tool works on them
 * as on any file, and the changes are taken out and stored when it is done. */
#pragma once
#include "actors/tools/tool.h"
#include "base/path.h"

static inline bool is_memory_path(const char *resolved)
{
    return path_inside(resolved, MEMORIES) || path_inside(resolved, SKILLS);
}

/* 0 if the path is not one of theirs; 1 and its plain form if it is. */
int memories_resolve(struct tool_call *call, const char *given, char **path, struct error *err);
/* The model has been shown the file, or told that there is none. */
void memories_note_shown(struct tool_call *call, const char *path);
/* Stores the call's changes to memory, all or none. */
int memories_commit(struct tool_call *call, struct error *err);
