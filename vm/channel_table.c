#include "vm/channel_table.h"

#include <poll.h>

#include "vm/channel.h"

/* A guest could make room and never read; what waits for it must stay bounded all the same. */
#define MAX_QUEUED (4 * MIB)

struct bridge {
    struct channel_table *all;
    struct channel channel;
    ev_io io;
};

static void remove_bridge(struct channel_table *all, size_t at)
{
    struct bridge *bridge = all->open[at];
    all->open[at] = all->open[--all->count];
    ev_io_stop(all->loop, &bridge->io);
    channel_release(&bridge->channel);
    free(bridge);
}

static void watch(struct bridge *bridge)
{
    struct channel_table *all = bridge->all;
    if (guest_connection_queued(all->link))
        guest_connection_flush(all->link);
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
    bool reads = wanted & POLLIN && guest_connection_queued(all->link) < MAX_QUEUED;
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
    channel_serve(&bridge->channel, guest_connection_output(bridge->all->link), bridge->all->epoch);
    watch(bridge);
}

void channel_table_accept(struct channel_table *channel_table, int fd, uint32_t id)
{
    struct bridge *bridge = NEW(struct bridge);
    *bridge = (struct bridge){.all = channel_table, .channel = channel_make(id, fd)};
    *PUSH(channel_table->open, channel_table->count) = bridge;
    ev_io_init(&bridge->io, on_io, fd, 0);
    bridge->io.data = bridge;
    watch(bridge);
}

void channel_table_open(struct channel_table *channel_table, int fd, enum channel_kind kind)
{
    frame_put_number(
        guest_connection_begin_frame(channel_table->link, FRAME_OPEN, ++channel_table->last_id),
        kind);
    guest_connection_send(channel_table->link);
    channel_table_accept(channel_table, fd, channel_table->last_id);
}

void channel_table_resume(struct channel_table *channel_table)
{
    for (size_t i = channel_table->count; i--;)
        watch(channel_table->open[i]);
}

bool channel_table_frame(struct channel_table *channel_table, struct frame *frame)
{
    if (frame->type < FRAME_DATA || frame->type > FRAME_CLOSE)
        return false;
    for (size_t i = 0; i < channel_table->count; i++) {
        struct bridge *bridge = channel_table->open[i];
        if (bridge->channel.id == frame->stream) {
            channel_frame(&bridge->channel, frame, guest_connection_output(channel_table->link),
                          channel_table->epoch);
            watch(bridge);
            break;
        }
    }
    return true;
}

void channel_table_hang_up(struct channel_table *channel_table)
{
    for (size_t i = 0; i < channel_table->count; i++) {
        guest_connection_begin_frame(channel_table->link, FRAME_CLOSE,
                                     channel_table->open[i]->channel.id);
        guest_connection_send(channel_table->link);
    }
    channel_table_close_all(channel_table);
}

void channel_table_close_all(struct channel_table *channel_table)
{
    while (channel_table->count)
        remove_bridge(channel_table, channel_table->count - 1);
    free(channel_table->open);
    channel_table->open = NULL;
}
