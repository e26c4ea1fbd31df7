/* A thread that enforces the limits that the kernel does not, and records a note for each limit
 * that is hit. In a sandbox it belongs to process 1, which commands cannot kill, stop or trace. It
 * checks once a second, and more often as usage nears a limit. */
#pragma once
#include "vm/guest/limits/limits.h"

/* `limits` and `disk` must stay valid. If `user` is not NULL, the thread has switched to that user
 * by the time this returns. */
int watchdog_start(const struct limits *limits, const char *disk, const uid_t *user);
