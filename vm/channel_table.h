/* The server's ends of one link's channels, on the loop. */
#pragma once
#include "vm/guest_connection.h"

struct channel_table {
    struct ev_loop *loop;
    struct guest_connection *link;
    uint32_t epoch, last_id;
    struct bridge **open;
    size_t count;
    /* A channel has ended. It may be NULL. */
    void (*closed)(void *owner);
    void *owner;
};

/* Takes the socket, and joins it to a new channel. */
void channel_table_open(struct channel_table *channel_table, int fd, enum channel_kind kind);
/* The same for a channel that the guest has opened. */
void channel_table_accept(struct channel_table *channel_table, int fd, uint32_t id);
/* The link has drained, so sockets that were left unread for its sake are read again. */
void channel_table_resume(struct channel_table *channel_table);
/* False if the frame is not a channel's. */
bool channel_table_frame(struct channel_table *channel_table, struct frame *frame);
/* Closes them all on a link that stays. */
void channel_table_hang_up(struct channel_table *channel_table);
/* Before the link closes. */
void channel_table_close_all(struct channel_table *channel_table);
