/* The HTTP API: translates a request into a call of the service, and the outcome into a response.
 * A route is a row in routes.c and an entry in openapi.json. The entry decides which query
 * parameters are passed on, and a JSON body must pass its schema. */
#pragma once
#include "actors/runtime/loop_lag.h"
#include "actors/scheduler/config_snapshot.h"
#include "actors/server/routes.h"

#define MAX_API_JSON (17 * MIB)

/* What the loop counts, for /metrics. */
struct api_counts {
    uint64_t replies[6]; /* by the first digit of their status */
    size_t connections, streams;
    struct delays delays;
};

/* Writes an event stream's text in place of the job's own events. A worker calls it when the job
 * has logged something, and every few seconds, with a call that has the store, the caller and the
 * job. It returns true to end the stream, and must do so unless the job `is_active`. */
typedef bool stream_reporter(const cJSON *state, struct service_call *service, bool is_active,
                             struct buf *out);

/* The part of a request that is handed to a worker. */
struct api_call {
    const struct api_route *route;
    struct config_snapshot *config_snapshot;
    char *token;
    char *path_parameter;
    struct map query, headers; /* header names are in lower case */
    struct api_counts counts;
    struct service_call service; /* its `data` is the request's body */

    /* The response is the service's reply, or else its bytes or its file. */
    unsigned status; /* 0 stands for 200, or for the status of the error's kind */
    const char *type;
    char *etag;
    bool is_served; /* api_serve has run */
    enum { API_REPLY, API_EVENTS, API_TERMINAL } response_kind;
    stream_reporter *report; /* for API_EVENTS; may be NULL */
    cJSON *report_state;
};

/* These two are work functions on a struct api_call. */
int api_authenticate(void *call, const atomic_bool *cancelled, struct error *err);
int api_serve(void *call, const atomic_bool *cancelled, struct error *err);
/* Call this before parsing, because a parsed value takes far more memory than its text. */
int api_check_shape(const struct buf *text, struct error *err);
/* Makes the error the response. */
void api_fail(struct api_call *call, const struct error *err);
void api_call_release(void *call);

/* The handlers that the route table names. */
api_handler api_serve_events, api_serve_terminal, api_serve_memory_file; /* api.c */
api_handler api_serve_mcp;                                               /* mcp/route.c */
api_handler api_serve_hook;                                              /* hooks.c */
api_handler api_serve_health, api_serve_metrics, api_serve_page;         /* status_routes.c */
