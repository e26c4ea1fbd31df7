/* Frames to and from a guest, on the loop. It pings a quiet guest and gives up on a silent one,
 * since a dead connection does not always say so. */
#pragma once
#include <ev.h>

#include "vm/protocol.h"
#include "vm/stream.h"

struct guest_connection;

/* None of these may close the link; they note what happened, and their owner acts on it later. */
struct guest_connection_events {
    void (*frame)(void *owner, struct frame *frame);
    void (*drained)(void *owner);
    /* The last event. `hostile` says that the guest broke the protocol. */
    void (*lost)(void *owner, const char *why, bool hostile);
};

/* Takes the stream. */
struct guest_connection *guest_connection_open(struct ev_loop *loop, struct stream *stream,
                                               uint32_t epoch, double silence_s,
                                               const struct guest_connection_events *events,
                                               void *owner);
/* Begins a frame and gives the buffer for its fields; guest_connection_send ends it. */
struct buf *guest_connection_begin_frame(struct guest_connection *link, enum frame_type type,
                                         uint32_t stream);
void guest_connection_send(struct guest_connection *link);
/* Queues whole frames that were made elsewhere. */
void guest_connection_send_frames(struct guest_connection *link, const struct buf *frames);
/* The buffer that whole frames may be added to; guest_connection_flush sends them. */
struct buf *guest_connection_output(struct guest_connection *link);
void guest_connection_flush(struct guest_connection *link);
size_t guest_connection_queued(const struct guest_connection *link);
/* Lets the guest send as much again as it has sent: what came so far has been dealt with. */
void guest_connection_grant_credit(struct guest_connection *link);
void guest_connection_close(struct guest_connection *link);
