#include "vm/stream.h"

#include <poll.h>

#include "base/clock.h"

int timeout_wait(const struct timeout *timeout, int fd, short events, struct error *err)
{
    do {
        if (timeout->cancelled && *timeout->cancelled)
            return error_set(err, ERR_CANCELLED, NULL, "cancelled");
        if (clock_steady() > timeout->deadline)
            return error_set(err, ERR_UNAVAILABLE, "Check that the host is up and can be reached.",
                             "no answer in time");
    } while (poll(&(struct pollfd){fd, events, 0}, 1, 100) <= 0);
    return 0;
}

static int transfer(struct stream *stream, bool writing, char *bytes, size_t size,
                    const struct timeout *timeout, struct error *err)
{
    while (size) {
        ssize_t moved =
            writing ? stream->write(stream, bytes, size) : stream->read(stream, bytes, size);
        if (moved == -1)
            return error_set(err, ERR_UNAVAILABLE, NULL, "the connection was closed");
        if (moved == STREAM_AGAIN &&
            timeout_wait(timeout, stream->fd, stream->waits_for(stream), err) < 0)
            return -1;
        bytes += MAX(moved, 0);
        size -= (size_t)MAX(moved, 0);
    }
    return 0;
}

int stream_write_all(struct stream *stream, const void *bytes, size_t size,
                     const struct timeout *timeout, struct error *err)
{
    return transfer(stream, true, (char *)bytes, size, timeout, err);
}

int stream_read_all(struct stream *stream, void *bytes, size_t size, const struct timeout *timeout,
                    struct error *err)
{
    return transfer(stream, false, bytes, size, timeout, err);
}
