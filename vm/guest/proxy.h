/* The VM's end of the broker: an HTTP proxy port on loopback, whose connections become channels.
 * The port stays the same for the whole job, because running commands have it in their environment.
 * While the server is disconnected, connections wait in the listen queue. */
#pragma once
#include "vm/protocol.h"

void proxy_configure(struct frame *frame);
/* Returns the NAME=value pairs that every command gets. */
const struct list *proxy_variables(void);
/* Returns the socket to accept from, or -1 while no server is connected. */
int proxy_listener(void);
/* Stops accepting connections until the next PROXY frame. */
void proxy_detach(void);
/* Closes the port at the end of a job. */
void proxy_forget(void);
