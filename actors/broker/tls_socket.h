/* A non-blocking, buffered socket, with or without TLS. A proxied connection has one on each
 * side. */
#pragma once
#include <ev.h>
#include <openssl/ssl.h>

#include "base/buf.h"

/* The socket reads at most this far ahead. Its owner keeps `out` to about this size too. */
#define MAX_SOCKET_BUFFER (128 * KIB)

struct tls_socket {
    int fd; /* -1 if closed */
    SSL *tls;
    struct buf in, out;
    bool has_ended;       /* nothing more will be read */
    bool is_write_closed; /* nothing more can be written; `out` is dropped */
    const char *problem;  /* static text if the connection failed, or NULL */
    int wants;            /* the events to wait for: EV_READ and EV_WRITE */
    ev_io io;
};

void tls_socket_init(struct tls_socket *sock, void (*ready)(struct ev_loop *, ev_io *, int),
                     void *owner);
/* Takes ownership of `fd`. */
void tls_socket_adopt(struct tls_socket *sock, int fd);
/* Starts to connect. Returns -1 and sets errno if that fails at once. */
int tls_socket_connect(struct tls_socket *sock, const char *address, int port);
/* Returns 1 once connected, 0 while still connecting, or -1 with errno set. */
int tls_socket_poll_connect(struct tls_socket *sock);
/* Starts TLS, and takes ownership of `tls`. No data is written before the handshake has succeeded.
 * Bytes that are already in `in` are treated as the start of the handshake. */
void tls_socket_start_tls(struct tls_socket *sock, SSL *tls);
/* Writes and reads as much as possible without blocking. Returns true if it made progress. */
bool tls_socket_transfer(struct tls_socket *sock);
/* Watches for the events that the last tls_socket_transfer or tls_socket_poll_connect was waiting
 * for. */
void tls_socket_watch(struct tls_socket *sock);
/* Shuts down the writing side. */
void tls_socket_shutdown(struct tls_socket *sock);
/* Closes the socket. The struct can be used again afterwards. */
void tls_socket_close(struct tls_socket *sock);
