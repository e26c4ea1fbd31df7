#include "vm/stream.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/file.h"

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

static int connect_to(const struct addrinfo *address, const struct timeout *timeout,
                      struct error *err)
{
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    int code = fd < 0 || connect(fd, address->ai_addr, address->ai_addrlen) < 0 ? errno : 0;
    if (code == EINPROGRESS) {
        if (timeout_wait(timeout, fd, POLLOUT, err) < 0) {
            close_fd(&fd);
            return -1;
        }
        getsockopt(fd, SOL_SOCKET, SO_ERROR, &code, &(socklen_t){sizeof code});
    }
    if (code) {
        close_fd(&fd);
        return error_set(err, ERR_UNAVAILABLE, "Check the address, and that sshd runs there.",
                         "cannot connect: %s", strerror(code));
    }
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return fd;
}

int tcp_connect(const char *host, const char *port, const struct timeout *timeout,
                struct error *err)
{
    struct addrinfo *addresses;
    int code = getaddrinfo(host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &addresses);
    if (code)
        return error_set(err, ERR_UNAVAILABLE, "Check the host's name.", "cannot look up %s: %s",
                         host, gai_strerror(code));
    int fd = -1;
    for (const struct addrinfo *at = addresses; at && fd < 0; at = at->ai_next)
        fd = connect_to(at, timeout, err);
    freeaddrinfo(addresses);
    return fd;
}
