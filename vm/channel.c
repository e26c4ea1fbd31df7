#include "vm/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"

struct channel channel_make(uint32_t id, int fd)
{
    fcntl(fd, F_SETFL, O_NONBLOCK);
    return (struct channel){.id = id, .fd = fd, .send_window = CHANNEL_WINDOW};
}

void channel_release(struct channel *channel)
{
    /* Another process may have the socket open too, in which case closing it would not signal
     * EOF. */
    shutdown(channel->fd, SHUT_WR);
    close_fd(&channel->fd);
    buf_release(&channel->pending);
}

short channel_events(const struct channel *channel)
{
    return (short)((channel->send_window && !channel->sent_eof ? POLLIN : 0) |
                   (channel->pending.size ? POLLOUT : 0));
}

static void abort_channel(struct channel *channel, struct buf *out, uint32_t epoch)
{
    frame_end(out, frame_begin(out, FRAME_CLOSE, channel->id, epoch));
    channel_release(channel);
}

static void send_more(struct channel *channel, struct buf *out, uint32_t epoch)
{
    char bytes[64 * KIB];
    ssize_t got = read(channel->fd, bytes, MIN(sizeof bytes, channel->send_window));
    if (got < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    channel->sent_eof = got <= 0;
    size_t mark = frame_begin(out, got > 0 ? FRAME_DATA : FRAME_EOF, channel->id, epoch);
    if (got > 0) {
        frame_put_bytes(out, bytes, (size_t)got);
        channel->send_window -= (size_t)got;
    }
    frame_end(out, mark);
}

static void write_pending(struct channel *channel, struct buf *out, uint32_t epoch)
{
    ssize_t wrote = send(channel->fd, channel->pending.data, channel->pending.size, MSG_NOSIGNAL);
    if (wrote < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    /* If the reader has gone, the data is dropped. The channel stays open until the reader's last
     * output has been sent. */
    if (wrote < 0 && channel->sent_eof) {
        abort_channel(channel, out, epoch);
        return;
    }
    size_t done = wrote < 0 ? channel->pending.size : (size_t)wrote;
    buf_drop_front(&channel->pending, done);
    channel->unacknowledged += done;
    if (channel->unacknowledged < CHANNEL_WINDOW / 4)
        return;
    size_t mark = frame_begin(out, FRAME_WINDOW, channel->id, epoch);
    frame_put_number(out, channel->unacknowledged);
    frame_end(out, mark);
    channel->unacknowledged = 0;
}

/* Writes pending data, passes on the peer's EOF, and closes the channel once both sides are
 * done. */
static void flush_and_finish(struct channel *channel, struct buf *out, uint32_t epoch)
{
    if (channel->pending.size)
        write_pending(channel, out, epoch);
    if (channel->fd < 0 || channel->pending.size || !channel->received_eof)
        return;
    if (!channel->wrote_eof)
        shutdown(channel->fd, SHUT_WR);
    channel->wrote_eof = true;
    if (channel->sent_eof)
        channel_release(channel);
}

void channel_serve(struct channel *channel, struct buf *out, uint32_t epoch)
{
    if (channel_events(channel) & POLLIN)
        send_more(channel, out, epoch);
    flush_and_finish(channel, out, epoch);
}

void channel_frame(struct channel *channel, struct frame *frame, struct buf *out, uint32_t epoch)
{
    size_t size = 0;
    if (frame->type == FRAME_DATA) {
        const char *bytes = frame_bytes(frame, &size);
        frame->broken |= channel->received_eof ||
                         channel->pending.size + channel->unacknowledged + size > CHANNEL_WINDOW;
        buf_add(&channel->pending, bytes, frame->broken ? 0 : size);
    } else if (frame->type == FRAME_WINDOW) {
        size = frame_number(frame);
        frame->broken |= size > CHANNEL_WINDOW - channel->send_window;
        channel->send_window += size;
    } else {
        channel->received_eof = true;
        channel->sent_eof |= frame->type == FRAME_CLOSE;
    }
    if (frame->broken)
        abort_channel(channel, out, epoch);
    else
        flush_and_finish(channel, out, epoch);
}
