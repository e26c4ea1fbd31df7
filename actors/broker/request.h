/* Judges a request from a VM, and writes it anew for the server. Nothing here does any I/O. */
#pragma once
#include "actors/broker/http_parser.h"
#include "actors/broker/upstream.h"
#include "actors/broker/vm_access.h"

struct proxied {
    struct reader reader;
    struct target target;
    struct buf path;     /* with its query */
    struct list secrets; /* the names of those to swap in */
};

/* Also for the next request. */
void proxied_start(struct proxied *request);
void proxied_release(struct proxied *request);
const char *proxied_method(const struct proxied *request);

/* These need the head. */
/* Whether it is a CONNECT whose program knows of no proxy, and so expects no reply to it. */
bool proxied_is_direct(const struct proxied *request);
bool proxied_has_pass(const struct proxied *request, const struct gate *gate);
/* Fills in the rest. `tunnel` is where the CONNECT around it led, or NULL.
 * ERR_USAGE if it makes no sense, and ERR_DENIED if it is not allowed. */
int proxied_judge(struct proxied *request, const struct gate *gate, const struct target *tunnel,
                  struct error *err);
/* Whether its secrets may travel to this address as the request is to be sent. */
int proxied_check_way(const struct proxied *request, const struct gate *gate, const char *address,
                      struct error *err);
/* `values` has one for each of its secrets. `proxy` is NULL if it goes to the server itself. */
void proxied_write_head(const struct proxied *request, const struct gate *gate,
                        const struct list *values, const struct upstream *proxy, struct buf *out);
