#include "actors/broker/tls_socket.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <poll.h>
#include <unistd.h>

#include "actors/runtime/actor.h"
#include "base/file.h"

#define AGAIN (-2)
#define READ_STEP (64 * KIB)

void wire_init(struct wire *wire, void (*ready)(struct ev_loop *, ev_io *, int), void *owner)
{
    *wire = (struct wire){.fd = -1};
    ev_io_init(&wire->io, ready, -1, 0);
    wire->io.data = owner;
}

void wire_adopt(struct wire *wire, int fd)
{
    fcntl(fd, F_SETFL, O_NONBLOCK);
    wire->fd = fd;
}

int wire_dial(struct wire *wire, const char *address, int port)
{
    struct sockaddr_in four = {.sin_family = AF_INET, .sin_port = htons((uint16_t)port)};
    struct sockaddr_in6 six = {.sin6_family = AF_INET6, .sin6_port = four.sin_port};
    bool is_four = inet_pton(AF_INET, address, &four.sin_addr) == 1;
    errno = EINVAL;
    if (!is_four && inet_pton(AF_INET6, address, &six.sin6_addr) != 1)
        return -1;
    wire->fd = socket(is_four ? AF_INET : AF_INET6, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (wire->fd < 0)
        return -1;
    setsockopt(wire->fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    int result = is_four ? connect(wire->fd, (struct sockaddr *)&four, sizeof four)
                         : connect(wire->fd, (struct sockaddr *)&six, sizeof six);
    return result < 0 && errno != EINPROGRESS ? -1 : 0;
}

int wire_dialled(struct wire *wire)
{
    int problem = 0;
    wire->wants = EV_WRITE;
    if (poll(&(struct pollfd){wire->fd, POLLOUT, 0}, 1, 0) < 1)
        return 0;
    getsockopt(wire->fd, SOL_SOCKET, SO_ERROR, &problem, &(socklen_t){sizeof problem});
    errno = problem;
    return problem ? -1 : 1;
}

void wire_secure(struct wire *wire, SSL *tls)
{
    wire->tls = tls;
    SSL_set_fd(tls, wire->fd);
    if (!wire->in.size)
        return;
    BIO *read_early = BIO_new(BIO_f_buffer());
    BIO_set_buffer_read_data(read_early, wire->in.data, (long)wire->in.size);
    SSL_set0_rbio(tls, BIO_push(read_early, BIO_new_socket(wire->fd, BIO_NOCLOSE)));
    buf_resize(&wire->in, 0);
}

/* These two give a count of bytes, 0 for the end, -1 for a failure, or AGAIN. */
static ssize_t plain_outcome(struct wire *wire, ssize_t result, int wants)
{
    if (result < 0 && (errno == EAGAIN || errno == EINTR)) {
        wire->wants |= wants;
        return AGAIN;
    }
    if (result < 0)
        wire->problem = strerror(errno);
    return result;
}

static ssize_t tls_outcome(struct wire *wire, int result)
{
    int kind = SSL_get_error(wire->tls, result);
    if (kind == SSL_ERROR_NONE || kind == SSL_ERROR_ZERO_RETURN)
        return MAX(result, 0);
    if (kind == SSL_ERROR_WANT_READ || kind == SSL_ERROR_WANT_WRITE) {
        wire->wants |= kind == SSL_ERROR_WANT_READ ? EV_READ : EV_WRITE;
        return AGAIN;
    }
    long verdict = SSL_get_verify_result(wire->tls);
    const char *reason = verdict != X509_V_OK ? X509_verify_cert_error_string(verdict)
                                              : ERR_reason_error_string(ERR_peek_last_error());
    wire->problem = wire->problem ? wire->problem : reason ? reason : "the connection broke";
    /* After a fault of TLS itself, neither direction may be used again. */
    if (kind == SSL_ERROR_SSL)
        wire->has_ended = wire->is_deaf = true;
    ERR_clear_error();
    return -1;
}

static bool write_some(struct wire *wire)
{
    struct buf *out = &wire->out;
    size_t done = 0;
    while (done < out->size && !wire->is_deaf) {
        const char *at = out->data + done;
        size_t left = out->size - done;
        ssize_t wrote = wire->tls
                            ? tls_outcome(wire, SSL_write(wire->tls, at, (int)left))
                            : plain_outcome(wire, send(wire->fd, at, left, MSG_NOSIGNAL), EV_WRITE);
        if (wrote == AGAIN)
            break;
        wire->is_deaf |= wrote <= 0;
        done += (size_t)MAX(wrote, 0);
    }
    done = wire->is_deaf ? out->size : done;
    buf_drop_front(out, done);
    return done;
}

static bool read_some(struct wire *wire)
{
    struct buf *in = &wire->in;
    bool moved = false;
    for (; !wire->has_ended && in->size < WIRE_ROOM; moved = true) {
        char bytes[READ_STEP];
        ssize_t got = wire->tls ? tls_outcome(wire, SSL_read(wire->tls, bytes, sizeof bytes))
                                : plain_outcome(wire, read(wire->fd, bytes, sizeof bytes), EV_READ);
        if (got == AGAIN)
            break;
        wire->has_ended |= got <= 0;
        buf_add(in, bytes, (size_t)MAX(got, 0));
    }
    return moved;
}

bool wire_move(struct wire *wire)
{
    wire->wants = 0;
    if (wire->fd < 0)
        return false;
    if (wire->tls)
        ERR_clear_error();
    bool wrote = write_some(wire);
    return read_some(wire) || wrote;
}

void wire_watch(struct wire *wire)
{
    if (wire->wants == (ev_is_active(&wire->io) ? wire->io.events & (EV_READ | EV_WRITE) : 0))
        return;
    ev_io_stop(runtime_loop(), &wire->io);
    if (!wire->wants)
        return;
    ev_io_set(&wire->io, wire->fd, wire->wants);
    ev_io_start(runtime_loop(), &wire->io);
}

void wire_shut(struct wire *wire)
{
    if (wire->is_deaf)
        return;
    if (wire->tls && !wire->problem)
        SSL_shutdown(wire->tls);
    shutdown(wire->fd, SHUT_WR);
    wire->is_deaf = true;
}

void wire_close(struct wire *wire)
{
    ev_io_stop(runtime_loop(), &wire->io);
    SSL_free(wire->tls);
    close_fd(&wire->fd);
    buf_release(&wire->in);
    buf_release(&wire->out);
    wire_init(wire, ev_cb(&wire->io), wire->io.data);
}
