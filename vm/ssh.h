/* A stream to a shell, over libssh2: one connection with one channel. */
#pragma once
#include "vm/stream.h"

struct ssh_login {
    const char *host, *port, *user;
    const char *key; /* NULL: ssh-agent, then the usual files */
    const char *known_hosts;
};

/* Takes the connected socket. Runs on a worker, since ssh-agent and the key exchange take time.
 * A refused key or host key is ERR_FAILED; what may pass is ERR_UNAVAILABLE. */
struct stream *ssh_open(int socket, const struct ssh_login *login, const struct patience *patience,
                        struct error *err);
