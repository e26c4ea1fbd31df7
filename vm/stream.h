/* A non-blocking byte stream to a shell on a VM. The guest's protocol runs over any such stream. */
#pragma once
#include <stdatomic.h>
#include <sys/types.h>

#include "base/error.h"

#define STREAM_AGAIN (-2)

struct stream {
    int fd;
    /* Both return a byte count, STREAM_AGAIN if they would block, or -1 once the stream has
     * ended. */
    ssize_t (*read)(struct stream *self, void *bytes, size_t size);
    ssize_t (*write)(struct stream *self, const void *bytes, size_t size);
    /* Returns POLLIN or POLLOUT: the event to wait for on `fd` before trying again. */
    short (*waits_for)(struct stream *self);
    /* Closes and frees the stream. */
    void (*close)(struct stream *self);
};

/* Limits how long a blocking operation on a worker thread may wait. */
struct timeout {
    double deadline; /* on the steady clock */
    const atomic_bool *cancelled;
};

/* Blocks until `fd` is ready. Fails with ERR_UNAVAILABLE after the deadline, or ERR_CANCELLED. */
int timeout_wait(const struct timeout *timeout, int fd, short events, struct error *err);
/* Both block until all bytes are transferred, and fail with ERR_UNAVAILABLE if the stream ends. */
int stream_write_all(struct stream *stream, const void *bytes, size_t size,
                     const struct timeout *timeout, struct error *err);
int stream_read_all(struct stream *stream, void *bytes, size_t size, const struct timeout *timeout,
                    struct error *err);
