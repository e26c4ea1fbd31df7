/* The set of workspace paths whose changes are not reported to the server, each with its reason. */
#pragma once
#include "vm/protocol.h"

void left_out_set(const char *path, bool is_folder, enum left_out_reason reason);
void left_out_remove(const char *path);
bool left_out_has(const char *path);
void left_out_clear(void);
/* Appends at most MAX_LEFT_OUT paths, sorted, with a trailing slash on folders. */
void left_out_list(struct list *paths);
/* Appends the paths that no earlier call has returned, each prefixed by its left_out_reason.
 * Well-known caches are skipped, and a folder with few files is listed as those files. */
void left_out_take_new(struct list *entries);
/* Whether ignore_defaults matches the path. */
bool left_out_is_cache(const char *path, bool is_folder);
