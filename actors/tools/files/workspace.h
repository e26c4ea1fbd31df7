/* Helpers that the file tools share, to resolve a path from the model and to read and change
 * files. A tool that uses them must set `name_paths` in its struct tool_kind. */
#pragma once
#include "actors/tools/files/line_endings.h"
#include "actors/tools/tool.h"

#define FILE_TOOL_BYTES 50000

/* Returns the path relative to the workspace's root, with links followed. It need not exist. A path
 * in /memories or /skills stays absolute. See vm_files.h for other paths outside the workspace.
 * The caller frees the result, which is NULL on an error. */
char *workspace_resolve(struct tool_call *call, const char *given, struct error *err);
/* Converts a path relative to the start folder into one relative to the root. A path that already
 * begins with the start folder is left as it is, since git prints paths that way. */
char *workspace_join_start(const struct tool_call *call, const char *given);
bool workspace_has_folder(const struct tool_call *call, const char *path);
/* For a tool's `name_paths`: adds a resolved path and takes ownership of it. If `path` is NULL,
 * `err` is the reason. That fails only if the store did, since the tool itself will report a bad
 * path. */
int workspace_add_path(struct list *paths, char *path, const struct error *err);
/* The `name_paths` of a tool that takes a "file_path". */
int workspace_file_path(struct tool_call *call, struct list *paths, struct error *err);
/* Call this before listing or searching `folder`. workspace_next then skips the files that the
 * policy hides. */
int workspace_apply_policy(struct tool_call *call, const char *folder, struct error *err);
const struct entry *workspace_next(const struct tool_call *call, struct view_walk *walk);
/* Fills `err` for a path that does not exist, suggests a similar one, and returns -1. */
int workspace_missing(struct tool_call *call, const char *path, struct error *err);
/* Reads a file that must exist. */
int workspace_read(struct tool_call *call, const char *path, struct buf *content,
                   struct error *err);
/* Updates the call's view and adds to its changes. A NULL `content` deletes the file. A `mode` of 0
 * keeps the file's own. */
int workspace_write(struct tool_call *call, const char *path, const struct buf *content,
                    uint32_t mode, struct error *err);
/* Converts `content` to the encoding and line endings of the file that it will replace, and says so
 * in `note`. For a new file, the note says if git ignores it. */
int workspace_keep_format(struct tool_call *call, const char *path, struct buf *content,
                          struct buf *note, struct error *err);

/* Records that the model has seen the file's current content. */
void workspace_note_seen(struct tool_call *call, const char *path);

/* Adds a name with its invalid bytes and control characters as \xNN, which the tools also
 * accept. */
void workspace_show_name(struct buf *out, const char *name);
/* Like workspace_show_name, for a resolved path, shown relative to the start folder. */
void workspace_show_path(const struct tool_call *call, struct buf *out, const char *path);
/* Adds a line without its ending. A long line is cut to the part around `focus`. Returns whether it
 * was cut. */
bool workspace_show_line(struct buf *out, const char *line, size_t size, size_t focus, size_t max);
