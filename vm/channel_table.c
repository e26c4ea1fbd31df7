#include "vm/channel_table.h"

#include <poll.h>

#include "vm/channel.h"

/* Sockets are not read while this much is queued for the guest. A hostile guest could otherwise
 * grant a window, never read, and make the queue grow without bound. */
#define MAX_QUEUED (4 * MIB)

struct channel_entry {
    struct channel_table *table;
    struct channel channel;
    ev_io io;
};

static void remove_entry(struct channel_table *table, size_t at)
{
    struct channel_entry *entry = table->open[at];
    table->open[at] = table->open[--table->count];
    ev_io_stop(table->loop, &entry->io);
    channel_release(&entry->channel);
    free(entry);
}

/* Updates the events that a channel's watcher waits for, or removes the channel if it has
 * closed. */
static void update_watcher(struct channel_entry *entry)
{
    struct channel_table *table = entry->table;
    if (guest_connection_queued(table->link))
        guest_connection_flush(table->link);
    if (entry->channel.fd < 0) {
        size_t at = 0;
        while (table->open[at] != entry)
            at++;
        remove_entry(table, at);
        if (table->closed)
            table->closed(table->owner);
        return;
    }
    short wanted = channel_events(&entry->channel);
    bool reads = wanted & POLLIN && guest_connection_queued(table->link) < MAX_QUEUED;
    int events = (reads ? EV_READ : 0) | (wanted & POLLOUT ? EV_WRITE : 0);
    if (events == (entry->io.events & (EV_READ | EV_WRITE)))
        return;
    ev_io_stop(table->loop, &entry->io);
    ev_io_set(&entry->io, entry->channel.fd, events);
    if (events)
        ev_io_start(table->loop, &entry->io);
}

static void on_io(struct ev_loop *loop, ev_io *io, int events)
{
    (void)loop;
    (void)events;
    struct channel_entry *entry = io->data;
    channel_serve(&entry->channel, guest_connection_output(entry->table->link),
                  entry->table->epoch);
    update_watcher(entry);
}

void channel_table_accept(struct channel_table *table, int fd, uint32_t id)
{
    struct channel_entry *entry = NEW(struct channel_entry);
    *entry = (struct channel_entry){.table = table, .channel = channel_make(id, fd)};
    *PUSH(table->open, table->count) = entry;
    ev_io_init(&entry->io, on_io, fd, 0);
    entry->io.data = entry;
    update_watcher(entry);
}

void channel_table_open(struct channel_table *table, int fd, enum channel_kind kind)
{
    frame_put_number(guest_connection_begin_frame(table->link, FRAME_OPEN, ++table->last_id), kind);
    guest_connection_send(table->link);
    channel_table_accept(table, fd, table->last_id);
}

void channel_table_resume(struct channel_table *table)
{
    for (size_t i = table->count; i--;)
        update_watcher(table->open[i]);
}

bool channel_table_frame(struct channel_table *table, struct frame *frame)
{
    if (frame->type < FRAME_DATA || frame->type > FRAME_CLOSE)
        return false;
    for (size_t i = 0; i < table->count; i++) {
        struct channel_entry *entry = table->open[i];
        if (entry->channel.id == frame->stream) {
            channel_frame(&entry->channel, frame, guest_connection_output(table->link),
                          table->epoch);
            update_watcher(entry);
            break;
        }
    }
    return true;
}

void channel_table_hang_up(struct channel_table *table)
{
    for (size_t i = 0; i < table->count; i++) {
        guest_connection_begin_frame(table->link, FRAME_CLOSE, table->open[i]->channel.id);
        guest_connection_send(table->link);
    }
    channel_table_close_all(table);
}

void channel_table_close_all(struct channel_table *table)
{
    while (table->count)
        remove_entry(table, table->count - 1);
    free(table->open);
    table->open = NULL;
}
