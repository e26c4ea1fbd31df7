/* Checks a request from a VM against its rules, and writes the request for the server with the
 * placeholders replaced by secrets. Nothing here does any I/O. */
#pragma once
#include "actors/broker/http_reader.h"
#include "actors/broker/upstream.h"
#include "actors/broker/vm_access.h"

struct proxy_request {
    struct http_reader reader;
    struct target target;
    struct buf path;     /* including the query */
    struct list secrets; /* the names of the secrets whose placeholders it contains */
};

/* Prepares for a request, also after an earlier one. */
void proxy_request_start(struct proxy_request *request);
void proxy_request_release(struct proxy_request *request);
const char *proxy_request_method(const struct proxy_request *request);

/* The functions below need the request's head to have been read. */
/* Returns true for a direct CONNECT. The guest sends one on behalf of a program that does not know
 * about the proxy, and so expects no reply to it. */
bool proxy_request_is_direct(const struct proxy_request *request);
bool proxy_request_has_password(const struct proxy_request *request,
                                const struct vm_access *access);
/* Fills in the target, the path and the secrets. `tunnel` is the target of the enclosing CONNECT,
 * or NULL. Fails with ERR_USAGE if the request is malformed, or ERR_DENIED if it is not allowed. */
int proxy_request_check(struct proxy_request *request, const struct vm_access *access,
                        const struct target *tunnel, struct error *err);
/* Fails if the request would send a secret unencrypted to `address`, and no rule allows that. */
int proxy_request_check_encryption(const struct proxy_request *request,
                                   const struct vm_access *access, const char *address,
                                   struct error *err);
/* `values` has the value of each of the request's secrets. `proxy` is NULL if the request goes
 * straight to the server. */
void proxy_request_write_head(const struct proxy_request *request, const struct vm_access *access,
                              const struct list *values, const struct upstream *proxy,
                              struct buf *out);
