/* The upstream HTTP proxy that this process must use, according to its http_proxy, https_proxy and
 * no_proxy variables. Nothing here does any I/O. */
#pragma once
#include "actors/broker/allowlist.h"

struct upstream {
    char host[MAX_HOST]; /* empty if there is none */
    int port;
    const char *variable; /* the variable that named it */
    char *credential;     /* "user:password", or NULL */
};

/* Fills in the proxy for a target. Fails if the variable's value cannot be used. */
int upstream_find(const struct target *target, struct upstream *proxy, struct error *err);
void upstream_release(struct upstream *proxy);
/* Returns true if the value of no_proxy covers the target. */
bool upstream_is_bypassed(const char *no_proxy, const struct target *target);

/* Writes the Proxy-Authorization header, if the proxy has a credential. */
void upstream_write_password(const struct upstream *proxy, struct buf *out);
void upstream_write_connect(const struct upstream *proxy, const struct target *target,
                            struct buf *out);
/* Consumes the proxy's reply to the CONNECT from `in`. Returns 1 once the tunnel is open, 0 if it
 * needs more input, or -1. */
int upstream_read_reply(const struct upstream *proxy, struct buf *in, bool has_ended,
                        struct error *err);
void upstream_fill_error(const struct upstream *proxy, const char *problem, struct error *err);
