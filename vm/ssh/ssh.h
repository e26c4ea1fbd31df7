/* A stream over libssh2: one connection with one channel, to a shell or onwards to another host.
 * These run on a worker, since ssh-agent and the key exchange take time. A refused key or host key
 * is ERR_FAILED; what may pass is ERR_UNAVAILABLE. */
#pragma once
#include "base/strlist.h"
#include "vm/stream.h"

struct ssh_login {
    const char *host, *port, *user;
    const char *key; /* NULL: those of the identities that exist, then ssh-agent */
    const char *known_hosts;
    const char *key_alias; /* the name in known_hosts, if it is not the host's */
    struct list identities, more_known_hosts;
    bool needs_no_key; /* the server lets in whoever can reach it */
    bool is_near;      /* it is OpenSSH, on this machine */
};

/* Both take what the login goes over: a connected socket, or a stream from ssh_open_tunnel. */
struct stream *ssh_open(int socket, const struct ssh_login *login, const struct timeout *timeout,
                        struct error *err);
struct stream *ssh_open_over(struct stream *tunnel, const struct ssh_login *login,
                             const struct timeout *timeout, struct error *err);

/* Logs in to a jump host, over `tunnel` or with NULL over `socket`, and gives a stream from there
 * to the port of `next`. */
struct stream *ssh_open_tunnel(int socket, struct stream *tunnel, const struct ssh_login *login,
                               const struct ssh_login *next, const struct timeout *timeout,
                               struct error *err);
