/* Checks a request from a VM against its rules, and writes the request for the server with the
 * placeholders replaced by secrets. Nothing here does any I/O. */
#pragma once
#include "actors/broker/http_reader.h"
#include "actors/broker/upstream.h"
#include "actors/broker/vm_access.h"

/* A larger body is forwarded as it is, with any placeholder in it. */
#define MAX_SEARCHED_BODY MIB

struct proxy_request {
    struct http_reader reader;
    struct target target;
    struct buf path;     /* including the query */
    struct list secrets; /* the names of the secrets whose placeholders it contains */
    bool has_whole_body; /* the body was read before the request was sent, to search it */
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
/* Whether a secret that may go into the body is meant for the request's target. */
bool proxy_request_needs_body(const struct proxy_request *request, const struct vm_access *access);
/* Adds the secrets whose placeholders are in the whole body. */
int proxy_request_check_body(struct proxy_request *request, const struct vm_access *access,
                             const struct buf *body, struct error *err);
/* Replaces those placeholders. Call this before the head is written, which has the body's size. */
void proxy_request_fill_body(struct proxy_request *request, const struct vm_access *access,
                             const struct list *values, struct buf *body);
/* Fails if the request would send a secret unencrypted to `address`, and no rule allows that. */
int proxy_request_check_encryption(const struct proxy_request *request,
                                   const struct vm_access *access, const char *address,
                                   struct error *err);
/* `values` has the value of each of the request's secrets. `proxy` is NULL if the request goes
 * straight to the server. */
void proxy_request_write_head(const struct proxy_request *request, const struct vm_access *access,
                              const struct list *values, const struct upstream *proxy,
                              struct buf *out);
