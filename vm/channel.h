/* One end of a channel: it carries a socket's bytes in frames, beside the calls. The server and the
 * guest run the same code. Neither side sends more than the other has made room for, so a stalled
 * reader holds up only its own channel. */
#pragma once
#include "vm/protocol.h"

#define CHANNEL_WINDOW MIB

struct channel {
    uint32_t id;
    int fd;             /* -1 once the channel is over */
    struct buf pending; /* from the other side, not yet written */
    size_t room, owed;
    bool sent_all, heard_all, wrote_all;
};

/* Takes the socket. */
struct channel channel_make(uint32_t id, int fd);
/* POLLIN and POLLOUT, as far as the channel waits for them. */
short channel_events(const struct channel *channel);
/* Moves what can be moved now, and adds frames to `out`. */
void channel_serve(struct channel *channel, struct buf *out, uint32_t epoch);
/* Takes DATA, ROOM, SHUT or CLOSE. A side that breaks the rules has its channel closed. */
void channel_frame(struct channel *channel, struct frame *frame, struct buf *out, uint32_t epoch);
void channel_release(struct channel *channel);
