/* The paths in the workspace whose changes are not reported, and why. */
#pragma once
#include "vm/protocol.h"

void left_out_set(const char *path, bool is_folder, enum left_out_reason reason);
void left_out_remove(const char *path);
bool left_out_has(const char *path);
void left_out_clear(void);
/* Sorted, with a slash after a folder; at most MAX_LEFT_OUT. */
void left_out_list(struct list *paths);
/* Adds those that no earlier call has returned, each after its reason's letter. Caches are skipped,
 * and a folder with few files is returned as those files. */
void left_out_take_new(struct list *entries);
