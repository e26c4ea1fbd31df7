/* The next command's bash, started while the model thinks. There is one only while the guest has
 * no other child, so no command ever sees it. */
#pragma once
#include <stdbool.h>
#include <sys/types.h>

/* A command has ended, and left its state. */
void prestarted_shell_want(void);
void prestarted_shell_start_if_wanted(void);
/* Gives it the script, and the caller its id and its output; -1 if it cannot serve. */
pid_t prestarted_shell_take(const char *script, int *out);
bool prestarted_shell_is(pid_t pid);
/* Ends and reaps it, if there is one. */
void prestarted_shell_dismiss(void);
