/* One side of a brokered connection: a socket that never blocks, with or without TLS. */
#pragma once
#include <ev.h>
#include <openssl/ssl.h>

#include "base/buf.h"

/* It reads no further ahead than this, and its owner lets no more than about this wait in `out`. */
#define WIRE_ROOM (128 * KIB)

struct wire {
    int fd; /* -1: none */
    SSL *tls;
    struct buf in, out;
    bool has_ended;      /* nothing more will be read */
    bool is_deaf;        /* nothing more can be written; `out` is dropped */
    const char *problem; /* static text, if it did not end in good order */
    int wants;           /* EV_READ and EV_WRITE */
    ev_io io;
};

void wire_init(struct wire *wire, void (*ready)(struct ev_loop *, ev_io *, int), void *owner);
/* Takes the socket. */
void wire_adopt(struct wire *wire, int fd);
/* Starts to connect. -1 and errno if it has failed already. */
int wire_dial(struct wire *wire, const char *address, int port);
/* 1 once connected, 0 while it takes, -1 and errno. */
int wire_dialled(struct wire *wire);
/* Takes `tls`. Nothing is written before the handshake has succeeded. What is in `in` already is
 * the start of the handshake. */
void wire_secure(struct wire *wire, SSL *tls);
/* Writes and reads as far as it can. True if anything has changed. */
bool wire_move(struct wire *wire);
/* Waits for what the last wire_move or wire_dialled lacked. */
void wire_watch(struct wire *wire);
/* Says that no more will be written. */
void wire_shut(struct wire *wire);
/* It may be used again. */
void wire_close(struct wire *wire);
