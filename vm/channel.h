/* One end of a channel, which tunnels a socket through the guest connection alongside the calls.
 * The server and the guest run the same code. Each side sends no more than the window that the
 * other has granted, so a stalled reader blocks only its own channel. */
#pragma once
#include "vm/protocol.h"

#define CHANNEL_WINDOW MIB

struct channel {
    uint32_t id;
    int fd;                /* -1 once the channel is closed */
    struct buf pending;    /* received from the peer and not yet written to the socket */
    size_t send_window;    /* how many more bytes the peer will accept */
    size_t unacknowledged; /* bytes written to the socket since the last WINDOW frame */
    bool sent_eof;         /* nothing more will be sent to the peer */
    bool received_eof;     /* nothing more will come from the peer */
    bool wrote_eof;        /* the peer's EOF has been passed on to the socket */
};

/* Takes ownership of the socket. */
struct channel channel_make(uint32_t id, int fd);
/* Returns the poll events (POLLIN, POLLOUT) that the channel is waiting for. */
short channel_events(const struct channel *channel);
/* Reads and writes the socket as far as it can without blocking, and appends frames to `out`. */
void channel_serve(struct channel *channel, struct buf *out, uint32_t epoch);
/* Handles a DATA, WINDOW, EOF or CLOSE frame. The channel is closed if the peer breaks the
 * protocol. */
void channel_frame(struct channel *channel, struct frame *frame, struct buf *out, uint32_t epoch);
void channel_release(struct channel *channel);
