/* Watches the memory and skill folders with inotify, to learn which files were read and whether any
 * changed. */
#pragma once
#include <stdbool.h>

/* Watches an open folder. inotify is set up on the first call, so a job without memories or skills
 * does not use it. */
void memory_watch_add(int fd, const char *folder);
/* Reads the pending events, and calls `on_read`, unless it is NULL, for each file that was read.
 * Returns true if it called it. */
bool memory_watch_drain(void (*on_read)(const char *path));
/* Returns true if anything may have changed since the previous call. */
bool memory_watch_take_changed(void);
/* Returns true if watching has failed, so that reads may have been missed. */
bool memory_watch_has_failed(void);
void memory_watch_stop(void);
