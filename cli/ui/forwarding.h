/* This process's side of `reins ssh -L`: it listens on loopback ports, and carries their
 * connections in the terminal's stream (vm/forward.h). Frames for the guest are appended to `out`.
 */
#pragma once
#include "base/error.h"
#include "vm/forward.h"

#define MAX_FORWARDED_PORTS 64
/* Each port has a listener for IPv4 and one for IPv6. */
#define MAX_FORWARDING_WATCHES (2 * MAX_FORWARDED_PORTS + MAX_FORWARDS)

struct forwarding;

/* Listens on the local port of each PORT[:PORT]. */
struct forwarding *forwarding_open(const struct list *specs, struct error *err);
void forwarding_close(struct forwarding *forwarding);

/* Begins on a new stream. The ports are announced, and served, once the guest has answered. */
void forwarding_start(struct forwarding *forwarding, struct buf *out);
/* Returns false if the frame is the terminal's own. */
bool forwarding_frame(struct forwarding *forwarding, struct frame *frame, struct buf *out);
/* Fills up to MAX_FORWARDING_WATCHES pollfds, and returns how many. */
size_t forwarding_watch(struct forwarding *forwarding, struct pollfd *watch);
/* Takes what forwarding_watch filled. Call it before any frame is handled. */
void forwarding_serve(struct forwarding *forwarding, const struct pollfd *watch, struct buf *out);
