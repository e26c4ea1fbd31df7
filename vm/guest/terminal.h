/* A person's shell. A child of the daemon runs it, and talks to `reins ssh` in frames of its own.
 * The guest opens the terminal, since sshd cannot in a user namespace. */
#pragma once

/* Gives the socket to that child, or -1. */
int terminal_start(void);
