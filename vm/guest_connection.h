/* Frames to and from a guest, on the loop. It pings a quiet guest and gives up on a silent one,
 * since a dead connection does not always say so. */
#pragma once
#include <ev.h>

#include "vm/protocol.h"
#include "vm/stream.h"

struct link;

/* None of these may close the link; they note what happened, and their owner acts on it later. */
struct link_events {
    void (*frame)(void *owner, struct frame *frame);
    void (*drained)(void *owner);
    /* The last event. `hostile` says that the guest broke the protocol. */
    void (*lost)(void *owner, const char *why, bool hostile);
};

/* Takes the stream. */
struct link *link_open(struct ev_loop *loop, struct stream *stream, uint32_t epoch,
                       double silence_s, const struct link_events *events, void *owner);
/* Begins a frame and gives the buffer for its fields; link_send ends it. */
struct buf *link_frame(struct link *link, enum frame_type type, uint32_t stream);
void link_send(struct link *link);
/* Queues whole frames that were made elsewhere. */
void link_send_frames(struct link *link, const struct buf *frames);
/* The buffer that whole frames may be added to; link_flush sends them. */
struct buf *link_out(struct link *link);
void link_flush(struct link *link);
size_t link_queued(const struct link *link);
/* Lets the guest send as much again as it has sent: what came so far has been dealt with. */
void link_grant(struct link *link);
void link_close(struct link *link);
