/* A stream over libssh2 to the sshd of a sandbox that reins has made itself: one connection with
 * one channel. Other hosts are reached with client/route.h. Opening one blocks. A refused key or
 * host key is ERR_FAILED, and a temporary failure is ERR_UNAVAILABLE. */
#pragma once
#include "vm/stream.h"

struct ssh_login {
    const char *user;
    const char *key;         /* NULL for a server on this machine that accepts whoever connects */
    const char *known_hosts; /* a file with one line, for the host's Ed25519 key */
    const char *command;     /* what to run; if NULL, a shell that reads its input */
};

/* Logs in and starts a shell. Takes ownership of the connected socket. */
struct stream *ssh_open(int socket, const struct ssh_login *login, const struct timeout *timeout,
                        struct error *err);
