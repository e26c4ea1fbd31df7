/* Runs an interactive shell for `reins ssh`. A child of the daemon manages the shell, and exchanges
 * frames with the client through a channel. The guest opens the pseudo-terminal itself, because
 * sshd cannot do so in a user namespace. */
#pragma once

/* Starts that child. Returns a socket connected to it, or -1. */
int terminal_start(void);
