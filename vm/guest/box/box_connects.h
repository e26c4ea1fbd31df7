/* Gives network access to programs that ignore the proxy variables. A TCP connection to an address
 * outside the sandbox is redirected to the proxy, and starts with a CONNECT request that the
 * program never sees. The broker checks that request like any other. */
#pragma once
#include "vm/guest/box/box_supervisor.h"

/* Moves this process to a new network namespace and starts the DNS server. `loopback` lists,
 * separated by spaces, the "address:port" pairs on the host's loopback that the network rules
 * allow. */
int box_connects_start(const char *loopback);
/* Handles a trapped connect(2). See CALL_TO_KERNEL for the result. */
int box_connects_answer(const struct trapped_call *call);
