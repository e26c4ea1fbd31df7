/* Requests that the server itself sends to a URL which a user or a model has chosen. They follow
 * the same rules as a VM's traffic, and connect only to the addresses that were checked. */
#pragma once
#include <curl/curl.h>

#include "store/store.h"

/* On whose behalf a request is sent. It borrows its fields. */
struct outbound_origin {
    struct store *store;
    const char *job, *who;        /* as in store/audit.h */
    const cJSON *rules;           /* see network_rules_of */
    const atomic_bool *cancelled; /* or NULL */
};

/* Checks the URL, looks up its host, and audits the request. Returns the route to it, or fails with
 * ERR_DENIED if it is not allowed. `secret` names the one that it carries, or is NULL. Blocks. */
cJSON *outbound_find_route(const struct outbound_origin *origin, const char *method,
                           const char *url, const char *secret, struct error *err);

/* What a libcurl handle needs for as long as it follows a route. */
struct outbound_pin {
    struct curl_slist *connect_to, *resolve;
};

void outbound_pin(struct outbound_pin *pin, CURL *handle, const cJSON *route);
void outbound_pin_release(struct outbound_pin *pin);

/* One blocking request. It follows no redirect. */
struct outbound_request {
    const char *method, *url, *body;
    const char *secret; /* as above */
    struct list headers;
    double timeout_s;
    size_t max_bytes; /* of the reply; the rest is not read */
    /* Results. A header that is absent is NULL. */
    long status;
    struct buf reply;
    bool is_cut;
    char *content_type, *redirect, *mcp_session;
};

/* Fails with ERR_UNAVAILABLE if no reply came. */
int outbound_send(const struct outbound_origin *origin, struct outbound_request *request,
                  struct error *err);
void outbound_request_release(struct outbound_request *request);
