/* Forwarded TCP connections, for `reins ssh -L`. They are channels (channel.h) nested in a
 * terminal's byte stream, so they travel wherever a terminal does and need the same rights. The
 * client and the guest each keep a set.
 *
 * Only the client opens a connection: it sends OPEN with a new id and a port, and starts with no
 * window. The guest answers with a WINDOW once it has connected, or with a FAULT that has errno. */
#pragma once
#include <poll.h>

#include "vm/channel.h"

#define MAX_FORWARDS 256

struct forward_set {
    struct channel channels[MAX_FORWARDS];
    size_t count;
};

/* Takes ownership of the socket. The set must not be full. */
struct channel *forward_set_add(struct forward_set *set, uint32_t id, int fd);
/* Returns NULL if the connection has closed. */
struct channel *forward_set_find(struct forward_set *set, uint32_t id);
/* Passes on a DATA, WINDOW, EOF or CLOSE frame, and ignores any other. */
void forward_set_frame(struct forward_set *set, struct frame *frame, struct buf *out);
/* Forgets the closed connections, and fills one pollfd for each of the rest. Returns how many. */
size_t forward_set_watch(struct forward_set *set, struct pollfd *watch);
/* Takes what forward_set_watch filled. Call it before anything is added. */
void forward_set_serve(struct forward_set *set, const struct pollfd *watch, struct buf *out);
void forward_set_release(struct forward_set *set);
