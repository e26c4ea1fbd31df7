/* The guest's ends of a terminal's forwarded connections (vm/forward.h). Each function appends the
 * frames for the client to `out`. */
#pragma once
#include "vm/forward.h"

/* Handles a frame whose stream id is not 0. */
void forwards_frame(struct frame *frame, struct buf *out);
/* Fills up to MAX_FORWARDS pollfds, and returns how many. */
size_t forwards_watch(struct pollfd *watch);
/* Call it after each poll, before any frame is handled. */
void forwards_serve(const struct pollfd *watch, struct buf *out);
