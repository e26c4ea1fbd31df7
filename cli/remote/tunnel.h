/* `reins ssh` through a server: an HTTP upgrade, and then the frames of cli/ui/terminal.c. */
#pragma once
#include "cli/remote/client.h"
#include "cli/ui/terminal.h"

/* Blocks until the shell ends. It gives the terminal its socket. */
int tunnel_run(struct client *client, const char *path, struct terminal *terminal,
               struct error *err);
