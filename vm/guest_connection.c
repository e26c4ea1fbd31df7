#include "vm/guest_connection.h"

#include <poll.h>

#define READ_SIZE (32 * KIB)
/* After moving this many bytes in one callback, yield to the loop's other work. */
#define MAX_BYTES_PER_TURN MIB

struct guest_connection {
    struct ev_loop *loop;
    struct stream *stream;
    const struct guest_connection_events *events;
    void *owner;
    ev_io io;
    ev_timer resume_timer; /* continues after a yield */
    ev_timer ping_timer;
    struct buf in, out;
    size_t written;     /* how much of `out` has been sent */
    size_t frame_start; /* where the unfinished frame starts in `out` */
    size_t credit_owed; /* FILE and OUTPUT bytes received since the last CREDIT */
    uint32_t epoch;
    double last_activity, timeout_s;
    bool lost;
};

static void stop_watchers(struct guest_connection *connection)
{
    ev_io_stop(connection->loop, &connection->io);
    ev_timer_stop(connection->loop, &connection->resume_timer);
    ev_timer_stop(connection->loop, &connection->ping_timer);
}

static void report_lost(struct guest_connection *connection, const char *why, bool broke_protocol)
{
    if (connection->lost)
        return;
    connection->lost = true;
    stop_watchers(connection);
    connection->events->lost(connection->owner, why, broke_protocol);
}

void guest_connection_flush(struct guest_connection *connection)
{
    if (!connection->lost)
        ev_feed_event(connection->loop, &connection->io, EV_WRITE);
}

static void deliver_frames(struct guest_connection *connection)
{
    size_t done = 0;
    struct frame frame;
    long size = 0;
    while (!connection->lost && (size = frame_parse(connection->in.data + done,
                                                    connection->in.size - done, &frame)) > 0) {
        done += (size_t)size;
        if (frame.type == FRAME_FILE || frame.type == FRAME_OUTPUT)
            connection->credit_owed += (size_t)size;
        if (connection->credit_owed > 3 * CREDIT_WINDOW)
            report_lost(connection, "the guest sends more than it was allowed to", true);
        else if (frame.type != FRAME_PONG)
            connection->events->frame(connection->owner, &frame);
    }
    buf_drop_front(&connection->in, done);
    if (size < 0)
        report_lost(connection, "the guest sent a frame beyond the size limit", true);
}

static ssize_t pump_out(struct guest_connection *connection)
{
    if (connection->written == connection->out.size)
        return STREAM_AGAIN;
    ssize_t wrote =
        connection->stream->write(connection->stream, connection->out.data + connection->written,
                                  connection->out.size - connection->written);
    connection->written += (size_t)MAX(wrote, 0);
    if (connection->written == connection->out.size) {
        buf_release(&connection->out);
        connection->written = 0;
        connection->events->drained(connection->owner);
    } else if (wrote > 0) {
        /* Pings queue up behind a long upload, so the upload's progress counts as a sign of
         * life. */
        connection->last_activity = ev_now(connection->loop);
        if (connection->written >= MAX(guest_connection_queued(connection), MIB)) {
            buf_drop_front(&connection->out, connection->written);
            connection->written = 0;
        }
    }
    return wrote;
}

static ssize_t pump_in(struct guest_connection *connection)
{
    char bytes[READ_SIZE];
    ssize_t got = connection->stream->read(connection->stream, bytes, sizeof bytes);
    if (got > 0) {
        connection->last_activity = ev_now(connection->loop);
        buf_add(&connection->in, bytes, (size_t)got);
        deliver_frames(connection);
    }
    return got;
}

/* Reads and writes until neither makes progress. Inside the stream, either direction can unblock
 * the other without an event on the socket, so while data is queued it takes two idle rounds to
 * stop. */
static void pump(struct guest_connection *connection)
{
    size_t moved = 0;
    for (int idle = 0; !connection->lost && idle < (guest_connection_queued(connection) ? 2 : 1);) {
        ssize_t wrote = pump_out(connection);
        ssize_t got = wrote == -1 ? -1 : pump_in(connection);
        if (got == -1)
            report_lost(connection, "the connection was closed", false);
        idle = wrote > 0 || got > 0 ? 0 : idle + 1;
        moved += (size_t)(MAX(wrote, 0) + MAX(got, 0));
        if (moved > MAX_BYTES_PER_TURN && !connection->lost) {
            ev_timer_start(connection->loop, &connection->resume_timer);
            return;
        }
    }
    if (connection->lost)
        return;
    if (!connection->in.size)
        buf_release(&connection->in);
    int events = connection->stream->waits_for(connection->stream) & POLLOUT ? EV_WRITE : EV_READ;
    if ((connection->io.events & (EV_READ | EV_WRITE)) != events) {
        ev_io_stop(connection->loop, &connection->io);
        ev_io_set(&connection->io, connection->stream->fd, events);
        ev_io_start(connection->loop, &connection->io);
    }
}

static void on_io(struct ev_loop *loop, ev_io *io, int events)
{
    (void)loop;
    (void)events;
    pump(io->data);
}

static void on_resume_timer(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop;
    (void)events;
    pump(timer->data);
}

static void on_ping_timer(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)events;
    struct guest_connection *connection = timer->data;
    if (ev_now(loop) - connection->last_activity > connection->timeout_s) {
        report_lost(connection, "the VM has gone silent", false);
        return;
    }
    guest_connection_begin_frame(connection, FRAME_PING, 0);
    guest_connection_send(connection);
}

struct guest_connection *guest_connection_open(struct ev_loop *loop, struct stream *stream,
                                               uint32_t epoch, double timeout_s,
                                               const struct guest_connection_events *events,
                                               void *owner)
{
    struct guest_connection *connection = NEW(struct guest_connection);
    *connection = (struct guest_connection){.loop = loop,
                                            .stream = stream,
                                            .events = events,
                                            .owner = owner,
                                            .epoch = epoch,
                                            .last_activity = ev_now(loop),
                                            .timeout_s = timeout_s};
    double interval = MIN(timeout_s / 4, 60);
    ev_io_init(&connection->io, on_io, stream->fd, EV_READ);
    ev_timer_init(&connection->resume_timer, on_resume_timer, 0, 0);
    ev_timer_init(&connection->ping_timer, on_ping_timer, interval, interval);
    connection->io.data = connection;
    connection->resume_timer.data = connection;
    connection->ping_timer.data = connection;
    ev_io_start(loop, &connection->io);
    ev_timer_start(loop, &connection->ping_timer);
    return connection;
}

struct buf *guest_connection_begin_frame(struct guest_connection *connection, enum frame_type type,
                                         uint32_t stream)
{
    connection->frame_start = frame_begin(&connection->out, type, stream, connection->epoch);
    return &connection->out;
}

void guest_connection_send(struct guest_connection *connection)
{
    frame_end(&connection->out, connection->frame_start);
    guest_connection_flush(connection);
}

void guest_connection_send_frames(struct guest_connection *connection, const struct buf *frames)
{
    buf_add(&connection->out, frames->data, frames->size);
    guest_connection_flush(connection);
}

struct buf *guest_connection_output(struct guest_connection *connection)
{
    return &connection->out;
}

size_t guest_connection_queued(const struct guest_connection *connection)
{
    return connection->out.size - connection->written;
}

void guest_connection_grant_credit(struct guest_connection *connection)
{
    if (connection->credit_owed < CREDIT_WINDOW / 4)
        return;
    frame_put_number(guest_connection_begin_frame(connection, FRAME_CREDIT, 0),
                     connection->credit_owed);
    connection->credit_owed = 0;
    guest_connection_send(connection);
}

void guest_connection_close(struct guest_connection *connection)
{
    if (!connection)
        return;
    stop_watchers(connection);
    connection->stream->close(connection->stream);
    buf_release(&connection->in);
    buf_release(&connection->out);
    free(connection);
}
