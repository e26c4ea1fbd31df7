/* Sends frames to a guest and receives frames from it, on the event loop. A dead connection is not
 * always reported, so it pings the guest and gives up if nothing arrives for too long. */
#pragma once
#include <ev.h>

#include "vm/protocol.h"
#include "vm/stream.h"

struct guest_connection;

/* A callback must not close the connection. It should record what happened and act on it later. */
struct guest_connection_events {
    void (*frame)(void *owner, struct frame *frame);
    /* Everything that was queued has been written. */
    void (*drained)(void *owner);
    /* This is the last callback. `broke_protocol` is true if the guest violated the protocol. */
    void (*lost)(void *owner, const char *why, bool broke_protocol);
};

/* Takes ownership of the stream. The connection is lost after `timeout_s` without a sign of
 * life. */
struct guest_connection *guest_connection_open(struct ev_loop *loop, struct stream *stream,
                                               uint32_t epoch, double timeout_s,
                                               const struct guest_connection_events *events,
                                               void *owner);
/* Starts a frame and returns the buffer to add its fields to. guest_connection_send finishes it. */
struct buf *guest_connection_begin_frame(struct guest_connection *connection, enum frame_type type,
                                         uint32_t stream);
void guest_connection_send(struct guest_connection *connection);
/* Queues complete frames that were built elsewhere. */
void guest_connection_send_frames(struct guest_connection *connection, const struct buf *frames);
/* Returns the send buffer. Append complete frames to it, then call guest_connection_flush. */
struct buf *guest_connection_output(struct guest_connection *connection);
void guest_connection_flush(struct guest_connection *connection);
/* Returns how many bytes are waiting to be written. */
size_t guest_connection_queued(const struct guest_connection *connection);
/* Tells the guest that the data received so far has been processed, so that it may send more. */
void guest_connection_grant_credit(struct guest_connection *connection);
void guest_connection_close(struct guest_connection *connection);
