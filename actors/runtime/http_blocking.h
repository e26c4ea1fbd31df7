/* One blocking HTTP request, for a worker. It follows no redirect. */
#pragma once
#include <stdatomic.h>

#include "base/error.h"
#include "base/strlist.h"

struct http_exchange {
    const char *method, *url;
    const char *body; /* JSON, or NULL */
    bool is_form;     /* the body is URL-encoded fields instead */
    struct list headers;
    long timeout_s;
    const atomic_bool *cancelled; /* or NULL */
    bool keeps_end;               /* a reply that is too large loses its start, and does not fail */
    /* Output. The number from a header that is absent is -1. */
    long status;
    struct buf reply;
    double retry_after, remaining, reset, total_count;
    char *links;    /* the Link header, or NULL */
    char *location; /* of a redirect, or NULL */
};

/* Fails with ERR_UNAVAILABLE if no reply came. The error does not name the URL, which may be a
 * secret. It may be run again. */
int http_exchange_run(struct http_exchange *exchange, struct error *err);
void http_exchange_release(struct http_exchange *exchange);
