/* Finds and ends the processes that descend from the daemon, which is their subreaper. */
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* `leader` must be an unreaped child: then its session's id is nobody else's. */
void reaper_signal_session(pid_t leader, int signal);
bool reaper_has_children(void);
void reaper_kill_all(void);
/* Stops them all, and lets those go on that it stopped. */
void reaper_stop_all(void);
void reaper_continue(void);
/* The wall-clock time, in nanoseconds, at which it last let any go on. */
int64_t reaper_last_continued(void);
