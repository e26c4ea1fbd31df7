/* Opens a shell at an ssh address ([user@]host[:port] or an alias), through any jump hosts. The
 * system's OpenSSH client carries the connection, so every algorithm, kind of key and setting works
 * as it does in `ssh`. This blocks. */
#pragma once
#include "vm/stream.h"

/* Each field may be NULL. One that is set overrides the ssh config. */
struct ssh_options {
    const char *key, *known_hosts;
    const char *jump;   /* comma-separated addresses, or "none" */
    const char *config; /* the file to read instead of the user's and the system's */
};

/* The stream carries the shell's stdin, stdout and stderr. A refused key or host key is ERR_FAILED,
 * and a temporary failure is ERR_UNAVAILABLE. */
struct stream *ssh_route_open(const char *address, const struct ssh_options *options,
                              const struct timeout *timeout, struct error *err);
