/* Finds, stops and kills the daemon's descendants. The daemon is their subreaper, so orphans become
 * its children. */
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Signals every process in a session. `leader` must be a child that has not been reaped, so that
 * the session id cannot have been reused. */
void reaper_signal_session(pid_t leader, int signal);
bool reaper_has_children(void);
void reaper_kill_all(void);
/* The first sends SIGSTOP to all descendants. The second sends SIGCONT to those that it stopped. */
void reaper_stop_all(void);
void reaper_continue(void);
/* Returns the wall-clock time, in nanoseconds, at which stopped processes were last continued. */
int64_t reaper_last_continued(void);
