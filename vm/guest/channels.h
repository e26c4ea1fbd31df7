/* The guest's ends of the channels. They last as long as the connection. */
#pragma once
#include <poll.h>

#include "vm/protocol.h"

void channels_open(struct frame *frame);
void channels_frame(struct frame *frame);
void channels_close_all(void);
bool channels_have_terminal(void);

/* The channels, and the proxy's port. */
size_t channels_watch_count(void);
void channels_watch(struct pollfd *watch);
void channels_serve(const struct pollfd *watch);
