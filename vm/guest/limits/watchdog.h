/* A thread that holds a sandbox to the limits that the kernel does not, and notes each limit that
 * is hit. In a box it belongs to process 1, which the kernel lets no command kill, stop or trace.
 * It looks once a second, and more often the nearer a limit is. */
#pragma once
#include "vm/guest/limits/limits.h"

/* `limits` and `disk` must last. With a `user`, the thread has become that user on return. */
int watchdog_start(const struct limits *limits, const char *disk, const uid_t *user);
