/* The blocking client of a reins server. It keeps its connection and follows no redirect. A
 * refusal becomes an error with the server's message: 400, 401, 403, 404, 409 and 413 are
 * ERR_USAGE, and a server that is away or busy is ERR_UNAVAILABLE. What a reply holds is the
 * server's word, so it passes base/text.h on its way to a terminal. */
#pragma once
#include <curl/curl.h>
#include <stdatomic.h>

#include "base/json.h"

struct client {
    char *url; /* with no slash at its end */
    char *token;
    CURL *handle;
    const atomic_bool *cancelled; /* set by a signal, after client_stop_on_signal */
    long status;                  /* of the last reply; 0 if none came */
    bool is_away;                 /* the last request found the server away or busy */
    char problem[CURL_ERROR_SIZE];
};

/* A path starts with a slash and may have a query. All but `method` and `path` may be zero. */
struct client_request {
    const char *method, *path;
    const char *type; /* of the body; without one, no body is sent */
    const void *body;
    size_t size;
    const char *header; /* one more, as "Name: value" */
    /* Gets the body of a 2xx reply in pieces; -1 with `err` filled ends the request. */
    int (*receive)(void *context, const char *bytes, size_t size, struct error *err);
    void *context;
};

/* The token is REINS_TOKEN. Nothing is sent yet. */
int client_open(struct client *client, const char *url, struct error *err);
void client_close(struct client *client);
/* From now on the first signal ends requests with ERR_CANCELLED, and a second ends the process. */
void client_stop_on_signal(struct client *client);
/* For SIGINT, SIGTERM and SIGHUP, unless they are ignored, as under nohup. */
void on_stop_signals(void (*handler)(int number));

int client_send(struct client *client, const struct client_request *request, struct error *err);
/* `body` may be NULL. Gives the reply, which is an object, or NULL. */
cJSON *client_json(struct client *client, const char *method, const char *path, const cJSON *body,
                   struct error *err);
/* The same, with bytes for a body. */
cJSON *client_send_bytes(struct client *client, const char *method, const char *path,
                         const void *bytes, size_t size, struct error *err);
/* Adds the bytes of a GET to `out`. */
int client_get_bytes(struct client *client, const char *path, struct buf *out, struct error *err);
/* The file appears whole, or not at all. */
int client_download(struct client *client, const char *path, const char *file, struct error *err);

/* Adds `text` as one part of a path. */
void client_add_escaped(struct buf *path, const char *text);
/* Adds "?name=value" or "&name=value", unless the value is NULL. */
void client_add_query(struct buf *path, const char *name, const char *value);

/* For a request that is not made by client_send: the handle, set up for `path`, and the errors of
 * a transfer that failed and of a reply with client->status and this body. Both give -1. */
CURL *client_handle(struct client *client, const char *path);
int client_unreachable(const struct client *client, CURLcode code, struct error *err);
int client_refused(const struct client *client, const struct buf *body, struct error *err);
