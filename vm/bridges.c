#include "vm/bridges.h"

#include <poll.h>

#include "vm/channel.h"

/* A guest could make room and never read; what waits for it must stay bounded all the same. */
#define QUEUED_MOST (4 * MIB)

struct bridge {
    struct bridges *all;
    struct channel channel;
    ev_io io;
};

static void remove_bridge(struct bridges *all, size_t at)
{
    struct bridge *bridge = all->open[at];
    all->open[at] = all->open[--all->count];
    ev_io_stop(all->loop, &bridge->io);
    channel_release(&bridge->channel);
    free(bridge);
}

static void watch(struct bridge *bridge)
{
    struct bridges *all = bridge->all;
    if (link_queued(all->link))
        link_flush(all->link);
    if (bridge->channel.fd < 0) {
        size_t at = 0;
        while (all->open[at] != bridge)
            at++;
        remove_bridge(all, at);
        if (all->closed)
            all->closed(all->owner);
        return;
    }
    short wanted = channel_events(&bridge->channel);
    bool reads = wanted & POLLIN && link_queued(all->link) < QUEUED_MOST;
    int events = (reads ? EV_READ : 0) | (wanted & POLLOUT ? EV_WRITE : 0);
    if (events == (bridge->io.events & (EV_READ | EV_WRITE)))
        return;
    ev_io_stop(all->loop, &bridge->io);
    ev_io_set(&bridge->io, bridge->channel.fd, events);
    if (events)
        ev_io_start(all->loop, &bridge->io);
}

static void on_io(struct ev_loop *loop, ev_io *io, int events)
{
    (void)loop, (void)events;
    struct bridge *bridge = io->data;
    channel_serve(&bridge->channel, link_out(bridge->all->link), bridge->all->epoch);
    watch(bridge);
}

void bridges_accept(struct bridges *bridges, int fd, uint32_t id)
{
    struct bridge *bridge = NEW(struct bridge);
    *bridge = (struct bridge){.all = bridges, .channel = channel_make(id, fd)};
    *PUSH(bridges->open, bridges->count) = bridge;
    ev_io_init(&bridge->io, on_io, fd, 0);
    bridge->io.data = bridge;
    watch(bridge);
}

void bridges_open(struct bridges *bridges, int fd, enum channel_kind kind)
{
    frame_put_number(link_frame(bridges->link, FRAME_OPEN, ++bridges->last_id), kind);
    link_send(bridges->link);
    bridges_accept(bridges, fd, bridges->last_id);
}

void bridges_resume(struct bridges *bridges)
{
    for (size_t i = bridges->count; i--;)
        watch(bridges->open[i]);
}

bool bridges_frame(struct bridges *bridges, struct frame *frame)
{
    if (frame->type < FRAME_DATA || frame->type > FRAME_CLOSE)
        return false;
    for (size_t i = 0; i < bridges->count; i++) {
        struct bridge *bridge = bridges->open[i];
        if (bridge->channel.id == frame->stream) {
            channel_frame(&bridge->channel, frame, link_out(bridges->link), bridges->epoch);
            watch(bridge);
            break;
        }
    }
    return true;
}

void bridges_hang_up(struct bridges *bridges)
{
    for (size_t i = 0; i < bridges->count; i++) {
        link_frame(bridges->link, FRAME_CLOSE, bridges->open[i]->channel.id);
        link_send(bridges->link);
    }
    bridges_close_all(bridges);
}

void bridges_close_all(struct bridges *bridges)
{
    while (bridges->count)
        remove_bridge(bridges, bridges->count - 1);
    free(bridges->open);
    bridges->open = NULL;
}
