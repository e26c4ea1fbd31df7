/* One blocking HTTP request, for a worker. It follows no redirect. */
#pragma once
#include <stdatomic.h>

#include "base/error.h"
#include "base/strlist.h"

struct http_exchange {
    const char *method, *url;
    const char *body; /* JSON, or NULL */
    struct list headers;
    long timeout_s;
    const atomic_bool *cancelled; /* or NULL */
    /* Output. The number from a header that is absent is -1. */
    long status;
    struct buf reply;
    double retry_after, remaining, reset;
};

/* Fails with ERR_UNAVAILABLE if no reply came. The error does not name the URL, which may be a
 * secret. */
int http_exchange_run(struct http_exchange *exchange, struct error *err);
void http_exchange_release(struct http_exchange *exchange);
