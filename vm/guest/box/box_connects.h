/* Serves programs that ignore the proxy's variables. A TCP connection to anything outside the box
 * is made to the proxy instead, and opened with a CONNECT that the program never sees. The broker
 * judges that like any other. */
#pragma once
#include "vm/guest/box/box_supervisor.h"

/* Moves to a network namespace with a name server. `loopback` has the "address:port" of this
 * machine's own that the rules list, with spaces between them. */
int box_connects_start(const char *loopback);
int box_connects_answer(const struct trapped_call *call);
