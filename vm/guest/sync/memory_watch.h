/* What the kernel says of the mirror's folders: which files were read, and whether any changed. */
#pragma once
#include <stdbool.h>

/* The first one starts the watch, which a job with no memories and no skills never needs. */
void memory_watch_add(int fd, const char *folder);
/* Passes the path of each file that was read to `on_read`, if given. True if there was one. */
bool memory_watch_drain(void (*on_read)(const char *path));
/* Whether anything may have changed since the last time that this was asked. */
bool memory_watch_take_stir(void);
/* Whether reads may have gone unseen. */
bool memory_watch_is_blind(void);
void memory_watch_stop(void);
