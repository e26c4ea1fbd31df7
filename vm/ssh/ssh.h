/* A stream over libssh2: one connection with one channel, which leads to a shell or to another
 * host. Opening one blocks, because ssh-agent and the key exchange take time. A refused key or host
 * key is ERR_FAILED, and a temporary failure is ERR_UNAVAILABLE. */
#pragma once
#include "base/strlist.h"
#include "vm/stream.h"

struct ssh_login {
    const char *host, *port, *user;
    const char *key; /* if NULL, the `identities` that exist are tried, then ssh-agent */
    const char *known_hosts;
    const char *key_alias; /* the name in known_hosts, if it is not the host's */
    const char *command;   /* what to run; if NULL, a shell that reads its input */
    struct list identities, more_known_hosts;
    bool needs_no_key; /* the server accepts anyone who can connect to it */
    bool is_local;     /* the server is OpenSSH on this machine */
};

/* Both log in and start a shell. They take ownership of the connected socket, or of the stream from
 * ssh_open_tunnel. */
struct stream *ssh_open(int socket, const struct ssh_login *login, const struct timeout *timeout,
                        struct error *err);
struct stream *ssh_open_over(struct stream *tunnel, const struct ssh_login *login,
                             const struct timeout *timeout, struct error *err);

/* Logs in to a jump host over `tunnel`, or over `socket` if that is NULL. Returns a stream that is
 * forwarded to the host and port of `next`. */
struct stream *ssh_open_tunnel(int socket, struct stream *tunnel, const struct ssh_login *login,
                               const struct ssh_login *next, const struct timeout *timeout,
                               struct error *err);
