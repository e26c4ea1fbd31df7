/* The guest's ends of the channels (see vm/channel.h). They are all closed when the connection
 * closes. */
#pragma once
#include <poll.h>

#include "vm/protocol.h"

void channels_open(struct frame *frame);
void channels_frame(struct frame *frame);
void channels_close_all(void);
bool channels_have_terminal(void);

/* For the daemon's poll loop: count the descriptors, fill in their pollfds, and handle the results.
 * They are the channels' sockets and the proxy's listener. */
size_t channels_watch_count(void);
void channels_watch(struct pollfd *watch);
void channels_serve(const struct pollfd *watch);
