/* Starts each command in a fresh bash that has the folder and the exported variables of the last,
 * and the functions, aliases and variables of shell_init. */
#pragma once
#include <stdbool.h>
#include <sys/types.h>

#include "base/strlist.h"

/* It leads a new session, with no terminal and /dev/null for stdin. -1 and errno on failure. */
pid_t shell_start(const char *script, unsigned flags, bool keeps_state, int out, int errors);
/* The same for a foreground command, but it starts at once and waits for its script, which ends in
 * a NUL, to come from `later`. -1 if there is no state to begin from. */
pid_t shell_start_ahead(int later, int out);
/* Takes over what the bash that just ended wrote down, if it got that far. */
void shell_keep_state(void);
void shell_forget_state(void);
/* The variables of a first command. A person's have no settings against pagers and prompts. */
void shell_environment(struct list *env, bool for_person);
void shell_set_variable(struct list *env, const char *setting);
