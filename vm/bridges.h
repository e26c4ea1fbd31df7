/* The server's ends of one link's channels, on the loop. */
#pragma once
#include "vm/link.h"

struct bridges {
    struct ev_loop *loop;
    struct link *link;
    uint32_t epoch, last_id;
    struct bridge **open;
    size_t count;
    /* A channel has ended. It may be NULL. */
    void (*closed)(void *owner);
    void *owner;
};

/* Takes the socket, and joins it to a new channel. */
void bridges_open(struct bridges *bridges, int fd, enum channel_kind kind);
/* The same for a channel that the guest has opened. */
void bridges_accept(struct bridges *bridges, int fd, uint32_t id);
/* The link has drained, so sockets that were left unread for its sake are read again. */
void bridges_resume(struct bridges *bridges);
/* False if the frame is not a channel's. */
bool bridges_frame(struct bridges *bridges, struct frame *frame);
/* Closes them all on a link that stays. */
void bridges_hang_up(struct bridges *bridges);
/* Before the link closes. */
void bridges_close_all(struct bridges *bridges);
