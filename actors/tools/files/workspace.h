/* What the file tools share: finding a path that a model gave, and changing a file. */
#pragma once
#include "actors/tools/files/line_endings.h"
#include "actors/tools/tool.h"

#define FILE_TOOL_BYTES 50000

/* The path from the workspace's top, with links followed; it need not exist. One in /memories or
 * /skills stays absolute; vm_files.h is about others outside the workspace. */
char *workspace_resolve(struct tool_call *call, const char *given, struct error *err);
/* A path from the start folder as one from the top. Git prints paths from the top, so one that
 * spells out the start folder is taken that way. */
char *workspace_join_start(const struct tool_call *call, const char *given);
bool workspace_has_folder(const struct tool_call *call, const char *path);
/* For a `name_paths`: takes a resolved path, or NULL and its error. One that the tool itself would
 * refuse is left out; it fails only if the store did. */
int workspace_name(struct list *paths, char *path, const struct error *err);
/* The `name_paths` of a tool that takes a "file_path". */
int workspace_name_file(struct tool_call *call, struct list *paths, struct error *err);
/* Before a tool looks through `folder`. workspace_next then skips what the policy keeps from it. */
int workspace_apply_policy(struct tool_call *call, const char *folder, struct error *err);
const struct entry *workspace_next(const struct tool_call *call, struct view_walk *walk);
/* The error for a path that does not exist, with the nearest that does. Always -1. */
int workspace_missing(struct tool_call *call, const char *path, struct error *err);
/* Reads a file that must exist. */
int workspace_read(struct tool_call *call, const char *path, struct buf *content,
                   struct error *err);
/* Changes the call's view, and adds to its changes. NULL for `content` deletes; 0 for `mode` keeps
 * the file's own. */
int workspace_write(struct tool_call *call, const char *path, const struct buf *content,
                    uint32_t mode, struct error *err);
/* Gives `content` the encoding and line endings of the file that it will replace, if there is one,
 * and says so in `note`. Of a new file, it says there if git ignores it. */
int workspace_keep_form(struct tool_call *call, const char *path, struct buf *content,
                        struct buf *note, struct error *err);

/* Notes that the model now knows the file as it is. */
void workspace_note_seen(struct tool_call *call, const char *path);

/* Adds a name with its bad bytes and control characters as \xNN, which the tools take back. */
void workspace_show_name(struct buf *out, const char *name);
/* The same for a resolved path, as seen from the start folder. */
void workspace_show_path(const struct tool_call *call, struct buf *out, const char *path);
/* Adds a line without its ending; of a long one, the part around `focus`. True if it was cut. */
bool workspace_show_line(struct buf *out, const char *line, size_t size, size_t focus, size_t max);
