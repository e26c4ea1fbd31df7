/* From an ssh address, [user@]host[:port] or an alias, to a stream to a shell there. It blocks. */
#pragma once
#include "vm/stream.h"

/* Any may be NULL. Each outranks what the ssh config says. */
struct ssh_options {
    const char *key, *known_hosts;
    const char *jump;   /* addresses, with commas between them, or "none" */
    const char *config; /* in place of ~/.ssh/config */
};

struct stream *ssh_route_open(const char *address, const struct ssh_options *options,
                              const struct timeout *timeout, struct error *err);
