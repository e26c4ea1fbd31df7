/* Starts the next command's bash ahead of time, while the model is thinking. This happens only
 * while the guest has no other child, so no command ever sees the extra process. */
#pragma once
#include <stdbool.h>
#include <sys/types.h>

/* Requests a prestarted shell. Call it when a command has finished and its state has been saved. */
void prestarted_shell_request(void);
void prestarted_shell_start_if_requested(void);
/* Sends the script to the prestarted shell. Returns its pid and sets `*out` to its output pipe, or
 * returns -1 if there is no such shell or the script is too long. */
pid_t prestarted_shell_take(const char *script, int *out);
bool prestarted_shell_is(pid_t pid);
/* Kills and reaps the prestarted shell, if there is one. */
void prestarted_shell_stop(void);
