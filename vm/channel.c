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
    return (struct channel){.id = id, .fd = fd, .room = CHANNEL_WINDOW};
}

void channel_release(struct channel *channel)
{
    /* Another may hold the socket too. */
    shutdown(channel->fd, SHUT_WR);
    close_fd(&channel->fd);
    buf_release(&channel->pending);
}

short channel_events(const struct channel *channel)
{
    return (short)((channel->room && !channel->sent_all ? POLLIN : 0) |
                   (channel->pending.size ? POLLOUT : 0));
}

static void abandon(struct channel *channel, struct buf *out, uint32_t epoch)
{
    frame_end(out, frame_begin(out, FRAME_CLOSE, channel->id, epoch));
    channel_release(channel);
}

static void send_more(struct channel *channel, struct buf *out, uint32_t epoch)
{
    char bytes[64 * KIB];
    ssize_t got = read(channel->fd, bytes, MIN(sizeof bytes, channel->room));
    if (got < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    channel->sent_all = got <= 0;
    size_t mark = frame_begin(out, got > 0 ? FRAME_DATA : FRAME_EOF, channel->id, epoch);
    if (got > 0) {
        frame_put_bytes(out, bytes, (size_t)got);
        channel->room -= (size_t)got;
    }
    frame_end(out, mark);
}

static void write_pending(struct channel *channel, struct buf *out, uint32_t epoch)
{
    ssize_t wrote = send(channel->fd, channel->pending.data, channel->pending.size, MSG_NOSIGNAL);
    if (wrote < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    /* A reader that has left may still have last words in the socket. */
    if (wrote < 0 && channel->sent_all) {
        abandon(channel, out, epoch);
        return;
    }
    size_t done = wrote < 0 ? channel->pending.size : (size_t)wrote;
    buf_drop_front(&channel->pending, done);
    if ((channel->owed += done) < CHANNEL_WINDOW / 4)
        return;
    size_t mark = frame_begin(out, FRAME_WINDOW, channel->id, epoch);
    frame_put_number(out, channel->owed);
    frame_end(out, mark);
    channel->owed = 0;
}

static void settle(struct channel *channel, struct buf *out, uint32_t epoch)
{
    if (channel->pending.size)
        write_pending(channel, out, epoch);
    if (channel->fd < 0 || channel->pending.size || !channel->heard_all)
        return;
    if (!channel->wrote_all)
        shutdown(channel->fd, SHUT_WR);
    channel->wrote_all = true;
    if (channel->sent_all)
        channel_release(channel);
}

void channel_serve(struct channel *channel, struct buf *out, uint32_t epoch)
{
    if (channel_events(channel) & POLLIN)
        send_more(channel, out, epoch);
    settle(channel, out, epoch);
}

void channel_frame(struct channel *channel, struct frame *frame, struct buf *out, uint32_t epoch)
{
    size_t size = 0;
    if (frame->type == FRAME_DATA) {
        const char *bytes = frame_bytes(frame, &size);
        frame->broken |=
            channel->heard_all || channel->pending.size + channel->owed + size > CHANNEL_WINDOW;
        buf_add(&channel->pending, bytes, frame->broken ? 0 : size);
    } else if (frame->type == FRAME_WINDOW) {
        size = frame_number(frame);
        frame->broken |= size > CHANNEL_WINDOW - channel->room;
        channel->room += size;
    } else {
        channel->heard_all = true;
        channel->sent_all |= frame->type == FRAME_CLOSE;
    }
    (frame->broken ? abandon : settle)(channel, out, epoch);
}
