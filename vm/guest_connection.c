#include "vm/guest_connection.h"

#include <poll.h>

#define READ_STEP (32 * KIB)
/* After this much in one go, the loop's other work has its turn. */
#define BURST MIB

struct guest_connection {
    struct ev_loop *loop;
    struct stream *stream;
    const struct guest_connection_events *events;
    void *owner;
    ev_io io;
    ev_timer soon, pulse;
    struct buf in, out;
    size_t written, mark, owed;
    uint32_t epoch;
    double heard, silence_s;
    bool lost;
};

static void stop_watchers(struct guest_connection *link)
{
    ev_io_stop(link->loop, &link->io);
    ev_timer_stop(link->loop, &link->soon);
    ev_timer_stop(link->loop, &link->pulse);
}

static void lose(struct guest_connection *link, const char *why, bool hostile)
{
    if (link->lost)
        return;
    link->lost = true;
    stop_watchers(link);
    link->events->lost(link->owner, why, hostile);
}

void guest_connection_flush(struct guest_connection *link)
{
    if (!link->lost)
        ev_feed_event(link->loop, &link->io, EV_WRITE);
}

static void deliver(struct guest_connection *link)
{
    size_t done = 0;
    struct frame frame;
    long size = 0;
    while (!link->lost &&
           (size = frame_parse(link->in.data + done, link->in.size - done, &frame)) > 0) {
        done += (size_t)size;
        if (frame.type == FRAME_FILE || frame.type == FRAME_OUTPUT)
            link->owed += (size_t)size;
        if (link->owed > 3 * CREDIT_WINDOW)
            lose(link, "the guest sends more than it was allowed to", true);
        else if (frame.type != FRAME_PONG)
            link->events->frame(link->owner, &frame);
    }
    buf_drop_front(&link->in, done);
    if (size < 0)
        lose(link, "the guest sent a frame beyond the size limit", true);
}

static ssize_t pump_out(struct guest_connection *link)
{
    if (link->written == link->out.size)
        return STREAM_AGAIN;
    ssize_t wrote = link->stream->write(link->stream, link->out.data + link->written,
                                        link->out.size - link->written);
    link->written += (size_t)MAX(wrote, 0);
    if (link->written == link->out.size) {
        buf_release(&link->out);
        link->written = 0;
        link->events->drained(link->owner);
    } else if (wrote > 0) {
        /* A long upload holds up the pings; that it moves is a sign of life. */
        link->heard = ev_now(link->loop);
        if (link->written >= MAX(guest_connection_queued(link), MIB)) {
            buf_drop_front(&link->out, link->written);
            link->written = 0;
        }
    }
    return wrote;
}

static ssize_t pump_in(struct guest_connection *link)
{
    char bytes[READ_STEP];
    ssize_t got = link->stream->read(link->stream, bytes, sizeof bytes);
    if (got > 0) {
        link->heard = ev_now(link->loop);
        buf_add(&link->in, bytes, (size_t)got);
        deliver(link);
    }
    return got;
}

/* Either direction can unblock the other inside the stream, with no event on the socket. So it
 * goes on until a whole round, and the write after it, have moved nothing. */
static void pump(struct guest_connection *link)
{
    size_t moved = 0;
    for (int idle = 0; !link->lost && idle < (guest_connection_queued(link) ? 2 : 1);) {
        ssize_t wrote = pump_out(link), got = wrote == -1 ? -1 : pump_in(link);
        if (got == -1)
            lose(link, "the connection was closed", false);
        idle = wrote > 0 || got > 0 ? 0 : idle + 1;
        if ((moved += (size_t)(MAX(wrote, 0) + MAX(got, 0))) > BURST && !link->lost) {
            ev_timer_start(link->loop, &link->soon);
            return;
        }
    }
    if (link->lost)
        return;
    if (!link->in.size)
        buf_release(&link->in);
    int events = link->stream->waits_for(link->stream) & POLLOUT ? EV_WRITE : EV_READ;
    if ((link->io.events & (EV_READ | EV_WRITE)) != events) {
        ev_io_stop(link->loop, &link->io);
        ev_io_set(&link->io, link->stream->fd, events);
        ev_io_start(link->loop, &link->io);
    }
}

static void on_io(struct ev_loop *loop, ev_io *io, int events)
{
    (void)loop, (void)events;
    pump(io->data);
}

static void on_soon(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop, (void)events;
    pump(timer->data);
}

static void on_pulse(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)events;
    struct guest_connection *link = timer->data;
    if (ev_now(loop) - link->heard > link->silence_s) {
        lose(link, "the VM has gone silent", false);
        return;
    }
    guest_connection_begin_frame(link, FRAME_PING, 0);
    guest_connection_send(link);
}

struct guest_connection *guest_connection_open(struct ev_loop *loop, struct stream *stream,
                                               uint32_t epoch, double silence_s,
                                               const struct guest_connection_events *events,
                                               void *owner)
{
    struct guest_connection *link = NEW(struct guest_connection);
    *link = (struct guest_connection){.loop = loop,
                                      .stream = stream,
                                      .events = events,
                                      .owner = owner,
                                      .epoch = epoch,
                                      .heard = ev_now(loop),
                                      .silence_s = silence_s};
    double interval = MIN(silence_s / 4, 60);
    ev_io_init(&link->io, on_io, stream->fd, EV_READ);
    ev_timer_init(&link->soon, on_soon, 0, 0);
    ev_timer_init(&link->pulse, on_pulse, interval, interval);
    link->io.data = link->soon.data = link->pulse.data = link;
    ev_io_start(loop, &link->io);
    ev_timer_start(loop, &link->pulse);
    return link;
}

struct buf *guest_connection_begin_frame(struct guest_connection *link, enum frame_type type,
                                         uint32_t stream)
{
    link->mark = frame_begin(&link->out, type, stream, link->epoch);
    return &link->out;
}

void guest_connection_send(struct guest_connection *link)
{
    frame_end(&link->out, link->mark);
    guest_connection_flush(link);
}

void guest_connection_send_frames(struct guest_connection *link, const struct buf *frames)
{
    buf_add(&link->out, frames->data, frames->size);
    guest_connection_flush(link);
}

struct buf *guest_connection_output(struct guest_connection *link)
{
    return &link->out;
}

size_t guest_connection_queued(const struct guest_connection *link)
{
    return link->out.size - link->written;
}

void guest_connection_grant_credit(struct guest_connection *link)
{
    if (link->owed < CREDIT_WINDOW / 4)
        return;
    frame_put_number(guest_connection_begin_frame(link, FRAME_CREDIT, 0), link->owed);
    link->owed = 0;
    guest_connection_send(link);
}

void guest_connection_close(struct guest_connection *link)
{
    if (!link)
        return;
    stop_watchers(link);
    link->stream->close(link->stream);
    buf_release(&link->in);
    buf_release(&link->out);
    free(link);
}
