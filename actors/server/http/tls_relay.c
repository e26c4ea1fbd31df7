/* The library still watches the connection, and owns the TLS session. It never has anything to
 * send, since nobody writes to its socket, and the session's pull function gives it nothing. */
#include "actors/server/http/tls_relay.h"

#include <errno.h>
#include <gnutls/gnutls.h>
#include <sys/socket.h>

#include "actors/server/http/internal.h"
#include "base/file.h"

/* A whole record fits, so the session keeps no decrypted bytes that the library could take. */
#define RECORD_BYTES (16 * KIB)
#define RECORDS_PER_TURN 16

struct direction {
    char bytes[RECORD_BYTES];
    size_t start, end;
    bool has_ended;
};

struct tls_relay {
    gnutls_session_t session;
    int tcp_socket, ends[2]; /* the relay's end, and the caller's */
    ev_io tcp_io, plain_io;
    struct direction in, out; /* from the client, and to it */
};

static bool is_relay_reading;

static ssize_t pull(gnutls_transport_ptr_t socket, void *bytes, size_t size)
{
    if (is_relay_reading)
        return recv((int)(intptr_t)socket, bytes, size, MSG_DONTWAIT);
    errno = EAGAIN;
    return -1;
}

static bool is_empty(const struct direction *direction)
{
    return direction->start == direction->end;
}

static void fill(struct direction *direction, ssize_t size, bool must_wait)
{
    direction->start = 0;
    direction->end = (size_t)MAX(size, 0);
    direction->has_ended = size <= 0 && !must_wait;
}

/* The bytes for a reader that has gone are dropped. Returns whether all have been passed on. */
static bool drain(struct direction *direction, ssize_t size, bool must_wait)
{
    if (size > 0)
        direction->start += (size_t)size;
    else if (!must_wait)
        direction->start = direction->end;
    return is_empty(direction);
}

static bool tls_must_wait(ssize_t result)
{
    return result == GNUTLS_E_AGAIN || result == GNUTLS_E_INTERRUPTED;
}

static bool socket_must_wait(ssize_t result)
{
    return result < 0 && (errno == EAGAIN || errno == EINTR);
}

/* These two move one record, and return whether there may be more. */
static bool move_in(struct tls_relay *relay)
{
    struct direction *in = &relay->in;
    if (is_empty(in) && !in->has_ended) {
        is_relay_reading = true;
        ssize_t got = gnutls_record_recv(relay->session, in->bytes, sizeof in->bytes);
        is_relay_reading = false;
        fill(in, got, tls_must_wait(got));
        if (in->has_ended)
            shutdown(relay->ends[0], SHUT_WR);
    }
    if (is_empty(in))
        return false;
    ssize_t sent = send(relay->ends[0], in->bytes + in->start, in->end - in->start, MSG_NOSIGNAL);
    return drain(in, sent, socket_must_wait(sent));
}

static bool move_out(struct tls_relay *relay)
{
    struct direction *out = &relay->out;
    if (is_empty(out) && !out->has_ended) {
        ssize_t got = recv(relay->ends[0], out->bytes, sizeof out->bytes, 0);
        fill(out, got, socket_must_wait(got));
        if (out->has_ended) {
            gnutls_bye(relay->session, GNUTLS_SHUT_WR);
            shutdown(relay->tcp_socket, SHUT_WR);
        }
    }
    if (is_empty(out))
        return false;
    ssize_t sent =
        gnutls_record_send(relay->session, out->bytes + out->start, out->end - out->start);
    return drain(out, sent, tls_must_wait(sent));
}

static void watch(ev_io *io, int fd, const struct direction *from, const struct direction *to)
{
    int events = (is_empty(from) && !from->has_ended ? EV_READ : 0) | (is_empty(to) ? 0 : EV_WRITE);
    if (events == (io->events & (EV_READ | EV_WRITE)))
        return;
    ev_io_stop(runtime_loop(), io);
    ev_io_set(io, fd, events);
    if (events)
        ev_io_start(runtime_loop(), io);
}

static void watch_both(struct tls_relay *relay)
{
    watch(&relay->tcp_io, relay->tcp_socket, &relay->in, &relay->out);
    watch(&relay->plain_io, relay->ends[0], &relay->out, &relay->in);
}

static void on_io(struct ev_loop *loop, ev_io *io, int events)
{
    (void)loop;
    (void)events;
    struct tls_relay *relay = io->data;
    for (int i = 0; i < RECORDS_PER_TURN && move_in(relay); i++)
        ;
    for (int i = 0; i < RECORDS_PER_TURN && move_out(relay); i++)
        ;
    watch_both(relay);
}

struct tls_relay *tls_relay_new(struct MHD_Connection *connection, int *socket)
{
    const union MHD_ConnectionInfo *tls =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION);
    gnutls_session_t session = tls ? tls->tls_session : NULL;
    int ends[2];
    if (!session || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) < 0)
        return NULL;
    struct tls_relay *relay = NEW(struct tls_relay);
    relay->session = session;
    relay->tcp_socket = server_connection(connection)->socket;
    memcpy(relay->ends, ends, sizeof ends);
    gnutls_transport_set_pull_function(session, pull);
    ev_init(&relay->tcp_io, on_io);
    ev_init(&relay->plain_io, on_io);
    relay->tcp_io.data = relay;
    relay->plain_io.data = relay;
    watch_both(relay);
    *socket = ends[1];
    return relay;
}

void tls_relay_free(struct tls_relay *relay)
{
    if (!relay)
        return;
    ev_io_stop(runtime_loop(), &relay->tcp_io);
    ev_io_stop(runtime_loop(), &relay->plain_io);
    close_fd(&relay->ends[0]);
    close_fd(&relay->ends[1]);
    free(relay);
}
