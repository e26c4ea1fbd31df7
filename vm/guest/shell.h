/* Runs each command in a new bash. That inherits the working folder and the exported variables of
 * the previous command, and the functions, aliases and variables that shell_init defined. */
#pragma once
#include <stdbool.h>
#include <sys/types.h>

#include "base/strlist.h"

/* Starts bash as the leader of a new session, with no terminal and /dev/null as stdin. Returns its
 * pid, or -1 with errno set. */
pid_t shell_start(const char *script, unsigned flags, bool keeps_state, int out, int errors);
/* Starts bash for a future foreground command. It waits for its script, which ends with a NUL, on
 * `script_pipe`. Returns -1 if there is no saved state to start from. */
pid_t shell_prestart(int script_pipe, int out);
/* Loads the state that the last bash saved on exit, unless it was killed before it finished
 * saving. */
void shell_load_state(void);
void shell_forget_state(void);
/* Builds the environment of a first command. An interactive one omits the settings that turn off
 * pagers and prompts. */
void shell_environment(struct list *env, bool is_interactive);
/* Adds a NAME=value pair to `env`, replacing any earlier value of NAME. */
void shell_set_variable(struct list *env, const char *setting);
