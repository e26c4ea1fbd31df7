/* The HTTP API: translates a request into a call of the service, and the outcome into a response.
 * A route is a row in routes.c and an entry in openapi.json. The entry decides which query
 * parameters are passed on, and a JSON body must pass its schema. */
#pragma once
#include "actors/scheduler/config_snapshot.h"
#include "actors/server/routes.h"
#include "store/tokens.h"

#define MAX_API_JSON (17 * MIB)

/* Writes an event stream's text in place of the job's own events. A worker calls it when the job
 * has logged something, and every few seconds, with a call that has the store, the caller and the
 * job. It returns true to end the stream, and must do so unless the job `is_active`. */
typedef bool stream_reporter(const cJSON *state, struct service_call *service, bool is_active,
                             struct buf *out);

/* Writes an event stream in another protocol's form. Such a stream stays open while its job is not
 * running. One thread at a time uses it. */
struct stream_format {
    int64_t after; /* the seq at which it begins */
    bool has_text; /* it also gets the live pieces of a reply */
    bool is_over;  /* `print` sets this to end the stream */
    void (*print)(struct stream_format *format, const struct event *event, struct buf *out);
    void (*print_removal)(struct stream_format *format, struct buf *out);
    void (*free)(struct stream_format *format);
};

/* Joins the values of a query parameter that is given several times, for the Managed Agents API. */
#define QUERY_SEPARATOR ','

/* The part of a request that is handed to a worker. */
struct api_call {
    const struct api_route *route;
    struct config_snapshot *config_snapshot;
    bool is_anthropic; /* it is for the Managed Agents API */
    char *token;
    struct origin origin;
    char *path_parameter;
    struct map query, headers;   /* header names are in lower case */
    struct service_call service; /* its `data` is the request's body */

    /* The response is the service's reply, or else its bytes or its file. */
    unsigned status; /* 0 stands for 200, or for the status of the error's kind */
    const char *type;
    char *etag;
    bool is_served; /* api_serve has run */
    enum { API_REPLY, API_EVENTS, API_TERMINAL } response_kind;
    stream_reporter *report; /* for API_EVENTS; may be NULL */
    cJSON *report_state;
    struct stream_format *format; /* for API_EVENTS; may be NULL */
    bool is_final;                /* repeating the request would give the same error */
};

/* These two are work functions on a struct api_call. */
int api_authenticate(void *call, const atomic_bool *cancelled, struct error *err);
int api_serve(void *call, const atomic_bool *cancelled, struct error *err);
/* Call this before parsing, because a parsed value takes far more memory than its text. */
int api_check_shape(const struct buf *text, struct error *err);
/* Moves a JSON body from the call's data to its parameters. */
int api_parse_body(struct service_call *service, struct error *err);
/* Starts the call's parameters with the JSON body, if the route takes one, and checks it. */
int api_read_body(struct api_call *call, struct error *err);
/* Returns a query parameter as this JSON type. Other text stays a string. */
cJSON *api_parse_value(const char *type, const char *text);
/* Makes the error the response. */
void api_fail(struct api_call *call, const struct error *err);
void api_call_release(void *call);

/* Creates the series of the config's hooks. */
void api_declare_hook_metrics(const struct config *config);

/* The handlers that the route table names. */
api_handler api_serve_events, api_serve_terminal, api_serve_memory_file; /* api.c */
api_handler api_serve_mcp;                                               /* mcp/route.c */
api_handler api_serve_hook;                                              /* hooks.c */
api_handler api_serve_metrics, api_serve_page;                           /* status_routes.c */
/* sign_on_routes.c */
api_handler api_serve_sign_on, api_serve_sign_on_start, api_serve_sign_on_finish;
api_handler api_serve_login_start, api_serve_login_collect;
