/* This process's side of `reins ssh`: its stdin, stdout and stderr, joined to a shell on a VM. */
#pragma once
#include <stdatomic.h>

#include "base/error.h"

struct terminal {
    int socket;
    char *command; /* "" for a shell, or NULL if ports are only forwarded */
    struct forwarding *forwarding;
    bool forces_terminal;
    int status; /* out: the shell's exit status */
};

/* A work function. Blocks until the shell exits or it is cancelled, and closes the socket. */
int terminal_run(void *terminal, const atomic_bool *cancelled, struct error *err);
