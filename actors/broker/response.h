/* Forwards a server's response to the VM, and redacts the secrets that are meant for that
 * server. */
#pragma once
#include "actors/broker/request.h"

struct response_filter {
    struct list forms; /* the secrets to redact, in each of their encodings */
    struct buf held;   /* the end of the body so far, if it may be the start of a secret */
};

struct proxy_response {
    struct http_reader reader;
    /* A user's values are searched for only in what has passed the operator's filter, so that they
     * cannot be chosen to overlap the operator's secrets. */
    struct response_filter configured, stored;
    bool carries_secret; /* the request contained a secret */
    bool closes;         /* the connection ends after this response */
    bool has_begun;      /* the final head has been forwarded */
};

void proxy_response_start(struct proxy_response *response, const struct proxy_request *request,
                          const struct vm_access *access);
void proxy_response_release(struct proxy_response *response);
/* Consumes what it can from `in`, and appends to `out`. `has_ended` means that no more input will
 * come. Returns 1 once the response is complete, 0 if it needs more, or -1. */
int proxy_response_forward(struct proxy_response *response, struct buf *in, bool has_ended,
                           struct buf *out, struct error *err);
