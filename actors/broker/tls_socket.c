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

void tls_socket_init(struct tls_socket *sock, void (*ready)(struct ev_loop *, ev_io *, int),
                     void *owner)
{
    *sock = (struct tls_socket){.fd = -1};
    ev_io_init(&sock->io, ready, -1, 0);
    sock->io.data = owner;
}

void tls_socket_adopt(struct tls_socket *sock, int fd)
{
    fcntl(fd, F_SETFL, O_NONBLOCK);
    sock->fd = fd;
}

int tls_socket_connect(struct tls_socket *sock, const char *address, int port)
{
    struct sockaddr_in four = {.sin_family = AF_INET, .sin_port = htons((uint16_t)port)};
    struct sockaddr_in6 six = {.sin6_family = AF_INET6, .sin6_port = four.sin_port};
    bool is_four = inet_pton(AF_INET, address, &four.sin_addr) == 1;
    errno = EINVAL;
    if (!is_four && inet_pton(AF_INET6, address, &six.sin6_addr) != 1)
        return -1;
    sock->fd = socket(is_four ? AF_INET : AF_INET6, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (sock->fd < 0)
        return -1;
    setsockopt(sock->fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    int result = is_four ? connect(sock->fd, (struct sockaddr *)&four, sizeof four)
                         : connect(sock->fd, (struct sockaddr *)&six, sizeof six);
    return result < 0 && errno != EINPROGRESS ? -1 : 0;
}

int tls_socket_poll_connect(struct tls_socket *sock)
{
    int problem = 0;
    sock->wants = EV_WRITE;
    if (poll(&(struct pollfd){sock->fd, POLLOUT, 0}, 1, 0) < 1)
        return 0;
    getsockopt(sock->fd, SOL_SOCKET, SO_ERROR, &problem, &(socklen_t){sizeof problem});
    errno = problem;
    return problem ? -1 : 1;
}

void tls_socket_start_tls(struct tls_socket *sock, SSL *tls)
{
    sock->tls = tls;
    SSL_set_fd(tls, sock->fd);
    if (!sock->in.size)
        return;
    BIO *read_early = BIO_new(BIO_f_buffer());
    BIO_set_buffer_read_data(read_early, sock->in.data, (long)sock->in.size);
    SSL_set0_rbio(tls, BIO_push(read_early, BIO_new_socket(sock->fd, BIO_NOCLOSE)));
    buf_resize(&sock->in, 0);
}

/* This and tls_outcome return a number of bytes, 0 at the end of input, -1 on failure, or AGAIN. */
static ssize_t plain_outcome(struct tls_socket *sock, ssize_t result, int wants)
{
    if (result < 0 && (errno == EAGAIN || errno == EINTR)) {
        sock->wants |= wants;
        return AGAIN;
    }
    if (result < 0)
        sock->problem = strerror(errno);
    return result;
}

static ssize_t tls_outcome(struct tls_socket *sock, int result)
{
    int kind = SSL_get_error(sock->tls, result);
    if (kind == SSL_ERROR_NONE || kind == SSL_ERROR_ZERO_RETURN)
        return MAX(result, 0);
    if (kind == SSL_ERROR_WANT_READ || kind == SSL_ERROR_WANT_WRITE) {
        sock->wants |= kind == SSL_ERROR_WANT_READ ? EV_READ : EV_WRITE;
        return AGAIN;
    }
    long verdict = SSL_get_verify_result(sock->tls);
    const char *reason = verdict != X509_V_OK ? X509_verify_cert_error_string(verdict)
                                              : ERR_reason_error_string(ERR_peek_last_error());
    if (!sock->problem)
        sock->problem = reason ? reason : "the connection broke";
    /* After a TLS protocol error, neither direction may be used again. */
    if (kind == SSL_ERROR_SSL) {
        sock->has_ended = true;
        sock->is_write_closed = true;
    }
    ERR_clear_error();
    return -1;
}

static bool write_some(struct tls_socket *sock)
{
    struct buf *out = &sock->out;
    size_t done = 0;
    while (done < out->size && !sock->is_write_closed) {
        const char *at = out->data + done;
        size_t left = out->size - done;
        ssize_t wrote = sock->tls
                            ? tls_outcome(sock, SSL_write(sock->tls, at, (int)left))
                            : plain_outcome(sock, send(sock->fd, at, left, MSG_NOSIGNAL), EV_WRITE);
        if (wrote == AGAIN)
            break;
        sock->is_write_closed |= wrote <= 0;
        done += (size_t)MAX(wrote, 0);
    }
    done = sock->is_write_closed ? out->size : done;
    buf_drop_front(out, done);
    return done;
}

static bool read_some(struct tls_socket *sock)
{
    struct buf *in = &sock->in;
    bool moved = false;
    for (; !sock->has_ended && in->size < MAX_SOCKET_BUFFER; moved = true) {
        char bytes[READ_STEP];
        ssize_t got = sock->tls ? tls_outcome(sock, SSL_read(sock->tls, bytes, sizeof bytes))
                                : plain_outcome(sock, read(sock->fd, bytes, sizeof bytes), EV_READ);
        if (got == AGAIN)
            break;
        sock->has_ended |= got <= 0;
        buf_add(in, bytes, (size_t)MAX(got, 0));
    }
    return moved;
}

bool tls_socket_transfer(struct tls_socket *sock)
{
    sock->wants = 0;
    if (sock->fd < 0)
        return false;
    if (sock->tls)
        ERR_clear_error();
    bool wrote = write_some(sock);
    return read_some(sock) || wrote;
}

void tls_socket_watch(struct tls_socket *sock)
{
    if (sock->wants == (ev_is_active(&sock->io) ? sock->io.events & (EV_READ | EV_WRITE) : 0))
        return;
    ev_io_stop(runtime_loop(), &sock->io);
    if (!sock->wants)
        return;
    ev_io_set(&sock->io, sock->fd, sock->wants);
    ev_io_start(runtime_loop(), &sock->io);
}

void tls_socket_shutdown(struct tls_socket *sock)
{
    if (sock->is_write_closed)
        return;
    if (sock->tls && !sock->problem)
        SSL_shutdown(sock->tls);
    shutdown(sock->fd, SHUT_WR);
    sock->is_write_closed = true;
}

void tls_socket_close(struct tls_socket *sock)
{
    ev_io_stop(runtime_loop(), &sock->io);
    SSL_free(sock->tls);
    close_fd(&sock->fd);
    buf_release(&sock->in);
    buf_release(&sock->out);
    tls_socket_init(sock, ev_cb(&sock->io), sock->io.data);
}
