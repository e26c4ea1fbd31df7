/* The HTTP transport's connection to a server. It is kept between requests, and follows no
 * redirect. A refusal becomes an error with the server's message. A server that is down or busy
 * returns ERR_UNAVAILABLE. */
#pragma once
#include <curl/curl.h>
#include <stdatomic.h>

#include "cli/client/transport.h"

struct http_client {
    struct client client;
    char *token;          /* NULL only while signing in */
    bool has_saved_token; /* it is from `reins login` */
    CURL *handle;
    const atomic_bool *cancelled; /* set by a signal, after server_link_stop_on_signal */
    long status;                  /* of the last response; 0 if none came */
    bool is_unavailable;          /* the last request found the server down or busy */
    char problem[CURL_ERROR_SIZE];
    cJSON *me;          /* the reply to OP_DESCRIBE_CALLER, once it has been needed */
    struct map uploads; /* each project's "upload", so that many jobs on it share one */
};

struct http_client *http_client_of(struct client *client);

/* All members but `method` and `path` may be zero. */
struct server_link_request {
    const char *method;
    const char *path; /* starts with a slash, and may have a query */
    const char *type; /* of the body; without one, no body is sent */
    const void *body;
    size_t size;
    struct blob_reader *more; /* the rest of the body */
    size_t more_size;
    const char *header; /* one more, as "Name: value" */
    /* Gets the body of a 2xx response in pieces. It ends the request by failing. */
    int (*receive)(void *context, const char *bytes, size_t size, struct error *err);
    void (*on_tick)(void *context); /* may be NULL; it is called at least once a second */
    void *context;
};

/* Checks the URL. It sends nothing yet. */
int server_link_open(struct http_client *http, const char *url, struct error *err);
/* Takes REINS_TOKEN, or else the token that is saved for this server. */
int server_link_find_token(struct http_client *http, struct error *err);
/* `source` says where the token is from, for an error. */
int server_link_set_token(struct http_client *http, const char *given, const char *source,
                          struct error *err);
void server_link_close(struct http_client *http);
/* Closes the connection, and forgets the options that were set on the handle. */
void server_link_reset(struct http_client *http);
int server_link_send(struct http_client *http, const struct server_link_request *request,
                     struct error *err);

/* From now on the first signal ends requests with ERR_CANCELLED, and a second ends the process. */
void server_link_stop_on_signal(struct http_client *http);
/* Handles SIGINT and SIGTERM, and SIGHUP unless it is ignored, as under nohup. */
void set_stop_signal_handler(void (*handler)(int number));

/* For a request that server_link_send does not make: returns the handle, set up for `path`. */
CURL *server_link_handle(struct http_client *http, const char *path);
/* These two fill `err` and return -1: for a transfer that failed, and for a response that has
 * http->status and this body. */
int server_link_unreachable(const struct http_client *http, CURLcode code, struct error *err);
int server_link_refused(struct http_client *http, const struct buf *body, struct error *err);

/* How long the server has been unavailable. A zeroed one means that it is up. */
struct outage {
    double since, pause;
};

/* Whether the error means that the server is down or busy, rather than a local failure. */
bool outage_is_the_cause(const struct http_client *http, const struct error *err);
/* After a failed request: pauses and returns true if it is worth another try. It warns once. */
bool outage_wait_and_retry(struct outage *outage, const struct http_client *http,
                           const struct error *err);
