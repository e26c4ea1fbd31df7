#include "vm/pipe_stream.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "vm/drivers/host_program.h"

#define MAX_STDERR_TAIL (4 * KIB)

/* One socket serves as both stdin and stdout, because a stream has only one descriptor to poll. */
struct pipe_stream {
    struct stream stream;
    int child, errors;
    bool write_is_blocked;
    struct buf *stderr_tail; /* receives the end of stderr; NULL discards it */
};

/* Stderr is read even if it is discarded, because the child would block on a full pipe. */
static void drain_errors(struct pipe_stream *self)
{
    char bytes[64 * KIB];
    ssize_t got = read(self->errors, bytes, sizeof bytes);
    if (got <= 0 || !self->stderr_tail)
        return;
    buf_add(self->stderr_tail, bytes, (size_t)got);
    buf_drop_front(self->stderr_tail,
                   self->stderr_tail->size - MIN(self->stderr_tail->size, MAX_STDERR_TAIL));
}

static ssize_t to_stream_result(struct pipe_stream *self, ssize_t moved)
{
    if (moved > 0)
        return moved;
    bool again = moved < 0 && (errno == EAGAIN || errno == EINTR);
    drain_errors(self);
    return again ? STREAM_AGAIN : -1;
}

static ssize_t read_some(struct stream *stream, void *bytes, size_t size)
{
    return to_stream_result((struct pipe_stream *)stream,
                            recv(stream->fd, bytes, size, MSG_DONTWAIT));
}

static ssize_t write_some(struct stream *stream, const void *bytes, size_t size)
{
    struct pipe_stream *self = (struct pipe_stream *)stream;
    ssize_t wrote =
        to_stream_result(self, send(stream->fd, bytes, size, MSG_DONTWAIT | MSG_NOSIGNAL));
    self->write_is_blocked = wrote == STREAM_AGAIN;
    return wrote;
}

static short waits_for(struct stream *stream)
{
    return ((struct pipe_stream *)stream)->write_is_blocked ? POLLOUT : POLLIN;
}

static void close_stream(struct stream *stream)
{
    struct pipe_stream *self = (struct pipe_stream *)stream;
    drain_errors(self);
    close_fd(&stream->fd);
    close_fd(&self->errors);
    close_fd(&self->child);
    free(self);
}

struct stream *pipe_stream_open(const struct spawn *child, struct error *err)
{
    int ends[2] = {-1, -1}, errors[2] = {-1, -1}, handle = -1;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0 ||
        pipe2(errors, O_CLOEXEC) < 0 || fcntl(errors[0], F_SETFL, O_NONBLOCK) < 0)
        error_fill_errno(err, "cannot start %s", child->argv->items[0]);
    else
        handle = spawn_child(child, (int[]){ends[1], ends[1], errors[1]}, 3, err);
    close_fd(&ends[1]);
    close_fd(&errors[1]);
    if (handle < 0) {
        close_fd(&ends[0]);
        close_fd(&errors[0]);
        return NULL;
    }
    struct pipe_stream *self = NEW(struct pipe_stream);
    *self = (struct pipe_stream){.stream = {.fd = ends[0],
                                            .read = read_some,
                                            .write = write_some,
                                            .waits_for = waits_for,
                                            .close = close_stream},
                                 .child = handle,
                                 .errors = errors[0]};
    return &self->stream;
}

int pipe_stream_errors(const struct stream *stream)
{
    return ((const struct pipe_stream *)stream)->errors;
}

struct stream *pipe_stream_connect_guest(const struct vm_spec *spec, const struct spawn *child,
                                         const struct guest_options *options,
                                         struct guest_welcome *welcome, struct error *err)
{
    struct buf stderr_tail = {0};
    struct pipe_stream *self = (struct pipe_stream *)pipe_stream_open(child, err);
    if (!self)
        return NULL;
    self->stderr_tail = &stderr_tail;
    struct stream *stream = vm_connect_guest(spec, &self->stream, options, welcome, err);
    if (stream)
        self->stderr_tail = NULL;
    else
        host_program_quote(err, &stderr_tail);
    buf_release(&stderr_tail);
    return stream;
}
