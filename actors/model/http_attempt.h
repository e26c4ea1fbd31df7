/* One HTTP attempt at a model request: it sends the body, reads the streamed reply, and evaluates
 * the outcome. */
#pragma once
#include <ev.h>

#include "actors/model/dialect.h"
#include "actors/model/endpoint.h"
#include "actors/model/errors.h"
#include "actors/runtime/http.h"

struct http_attempt {
    const struct endpoint *endpoint;
    struct request *request;
    bool has_replied; /* the model has replied before, so its URL is known to be right */
    CURL *handle;
    struct curl_slist *headers;
    unsigned credentials_version;
    struct reply reply;
    struct buf start;                 /* the first bytes of the response, for error messages */
    size_t size, sent, received;      /* in bytes */
    void (*on_progress)(void *owner); /* called when the reply grows or ends */
    void *owner;
    ev_timer shrink; /* saves memory while a slow reply is awaited */
    char curl_error[CURL_ERROR_SIZE];
};

/* The caller must have set `endpoint`, `request`, `on_progress` and `owner`. */
void http_attempt_start(struct http_attempt *attempt, struct http *http);
/* `code` is curl's result, where CURLE_OPERATION_TIMEDOUT also means a stall. Fills `err` unless
 * the verdict is VERDICT_GOOD. Sets `wait_s` to the pause that the provider asks for, or 0. */
enum verdict http_attempt_evaluate(struct http_attempt *attempt, CURLcode code, double *wait_s,
                                   struct error *err);
/* Returns the HTTP status, or 0 until a response has begun. */
long http_attempt_status(const struct http_attempt *attempt);
/* Returns true if the server was reached: some of the body was sent, or a response has begun. */
bool http_attempt_reached_server(const struct http_attempt *attempt);
/* Returns true if the response says that the credentials are wrong or have expired. */
bool http_attempt_is_unauthorized(const struct http_attempt *attempt);
/* Returns the usage that the provider reported, or else an estimate. It is zero if the model wrote
 * nothing. */
struct usage http_attempt_usage(const struct http_attempt *attempt);
void http_attempt_release(struct http_attempt *attempt, struct http *http);
