/* The VM's end of the broker: a port on loopback. It stays the same for the whole job, since
 * running commands have it in their variables; while the server is away, connections wait there. */
#pragma once
#include "vm/protocol.h"

void proxy_configure(struct frame *frame);
/* NAME=value for every command. */
const struct list *proxy_variables(void);
/* The socket to accept from, or -1 while no server takes connections. */
int proxy_listener(void);
void proxy_detach(void);
/* At the end of a job. */
void proxy_forget(void);
