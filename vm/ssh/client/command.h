/* Writes the arguments and the environment of OpenSSH's client. */
#pragma once
#include "vm/ssh/client/config.h"

#define SSH_USUAL_CONFIG "~/.ssh/config"
#define SSH_NO_CONFIG "/dev/null"
/* The only variables that are added to ssh's environment, other than REINS_*. */
#define SSH_NO_ASKPASS "SSH_ASKPASS_REQUIRE=never"
#define SSH_PLAIN_SHELL "SHELL=/bin/sh"

/* Adds the words that every run of ssh begins with. They fix the settings that no config and no
 * later word may change. With NULL for `config`, ssh reads the user's and the system's. */
void ssh_command_start(const char *config, struct list *argv);
/* Adds our environment, without models' keys and the variables that match the `withheld` patterns.
 */
void ssh_command_env(const struct list *withheld, struct list *env);
/* Writes the command that starts a shell on hops[0]. Each hop is reached through the next. */
void ssh_command_write(const struct ssh_hop *hops, size_t count, const char *config,
                       struct list *argv, struct list *env);
/* Returns $HOME if it is not the home in /etc/passwd, the only one that ssh knows. Else NULL. */
const char *ssh_unusual_home(void);
