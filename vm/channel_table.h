/* The server's ends of all channels on one guest connection, driven by the event loop. */
#pragma once
#include "vm/guest_connection.h"

struct channel_table {
    struct ev_loop *loop;
    struct guest_connection *link;
    uint32_t epoch, last_id;
    struct channel_entry **open;
    size_t count;
    /* Called after a channel has closed. May be NULL. */
    void (*closed)(void *owner);
    void *owner;
};

/* Opens a new channel to the guest. Takes ownership of the socket. */
void channel_table_open(struct channel_table *table, int fd, enum channel_kind kind);
/* Attaches a socket to a channel that the guest has opened. Takes ownership of the socket. */
void channel_table_accept(struct channel_table *table, int fd, uint32_t id);
/* Call this when the connection's send queue has drained, to resume reading the sockets. */
void channel_table_resume(struct channel_table *table);
/* Passes a frame to its channel. Returns false if it is not a channel frame. */
bool channel_table_frame(struct channel_table *table, struct frame *frame);
/* Closes all channels and tells the guest, for a connection that stays open. */
void channel_table_hang_up(struct channel_table *table);
/* Closes all channels without telling the guest. Call it before closing the connection. */
void channel_table_close_all(struct channel_table *table);
