/* A non-blocking byte stream to a shell on a VM. The guest's protocol runs over any such stream. */
#pragma once
#include <stdatomic.h>
#include <sys/types.h>

#include "base/error.h"

#define STREAM_AGAIN (-2)

struct stream {
    int fd;
    /* Both give a count, STREAM_AGAIN, or -1 once the stream has ended. */
    ssize_t (*read)(struct stream *self, void *bytes, size_t size);
    ssize_t (*write)(struct stream *self, const void *bytes, size_t size);
    /* POLLIN or POLLOUT: what `fd` must be ready for before another try. */
    short (*waits_for)(struct stream *self);
    void (*close)(struct stream *self);
};

/* How long a worker may wait while it opens a stream. */
struct timeout {
    double deadline; /* on the steady clock */
    const atomic_bool *cancelled;
};

/* Blocks until `fd` is ready. ERR_UNAVAILABLE after the deadline, ERR_CANCELLED if cancelled. */
int timeout_wait(const struct timeout *timeout, int fd, short events, struct error *err);
/* Both block until all the bytes have moved. ERR_UNAVAILABLE if the stream ends first. */
int stream_write_all(struct stream *stream, const void *bytes, size_t size,
                     const struct timeout *timeout, struct error *err);
int stream_read_all(struct stream *stream, void *bytes, size_t size, const struct timeout *timeout,
                    struct error *err);
/* Blocks to resolve and connect; the socket is non-blocking. */
int tcp_connect(const char *host, const char *port, const struct timeout *timeout,
                struct error *err);
