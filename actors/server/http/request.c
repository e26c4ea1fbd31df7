/* Takes one request through its states: find the route, authenticate before any body is held,
 * receive the body, have a worker serve the call, and respond. The connection is suspended while a
 * worker has the call. */
#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "actors/scheduler/cluster.h"
#include "actors/scheduler/scheduler.h"
#include "actors/server/anthropic/anthropic.h"
#include "actors/server/health.h"
#include "actors/server/http/form.h"
#include "actors/server/http/internal.h"
#include "actors/server/http/origin.h"
#include "actors/server/http/websocket.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/metrics.h"
#include "base/text.h"
#include "store/requests.h"

/* The limit for all request bodies that are being received, together. */
#define MAX_BODIES GIB
#define BODIES_PER_USER (MAX_BODIES / 2)
/* A body up to this size is always accepted, so that other users' uploads never block a message. */
#define SMALL_BODY (64 * KIB)
/* This much of a refused body is still read, because a client may not look at the response until it
 * has sent everything. */
#define MAX_DRAINED (64 * MIB)
/* An upload is moved to a file whenever this much of it is in memory. */
#define SPOOL_BYTES (9 * MIB)
#define CONTENT_SECURITY_POLICY                                                                    \
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' " \
    "data: blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "                   \
    "require-trusted-types-for 'script'"

METRIC(replies, .name = "reins_http_replies_total",
       .help = "Replies, by the class of their status.",
       .labels = {{.name = "class", .values = METRIC_VALUES("2xx", "3xx", "4xx", "5xx")}});
METRIC(unauthorized, .name = "reins_http_unauthorized_total",
       .help = "Requests with a token or a signature that was missing or wrong.");

const struct topic request_work = {"request", api_call_release};
static const struct topic request_sent = {"note that a response was sent", api_call_release};

void request_suspend(struct http_request *request)
{
    MHD_suspend_connection(request->connection);
    request->is_suspended = true;
}

void request_resume(struct http_request *request)
{
    if (!request->is_suspended)
        return;
    request->is_suspended = false;
    MHD_resume_connection(request->connection);
    daemon_wake(server_connection(request->connection)->daemon);
}

void request_await(struct http_request *request, uint64_t work)
{
    request->work = work;
    map_put(&request->server->working, number_key(work).text, request);
}

struct http_request *request_of(struct server *server, const struct message *reply)
{
    struct http_request *request = map_remove(&server->working, number_key(reply->id).text);
    if (request)
        request->work = 0;
    return request;
}

void request_hand_over(struct http_request *request, work_function *work)
{
    request_await(
        request, actor_work(&request->server->actor, LANE_API, &request_work, request->call, work));
    request->call = NULL;
}

static void release_body(struct http_request *request)
{
    request->server->bodies_held -= request->held;
    if (request->quota)
        request->quota->body_bytes -= request->held;
    request->held = 0;
    if (request->call)
        buf_release(&request->call->service.data);
}

void request_on_work_done(void *self, struct message *reply)
{
    struct server *server = self;
    struct http_request *request = request_of(server, reply);
    struct api_call *call = reply->body;
    if (call->service.wakes_jobs) {
        actor_tell(&server->actor, server->scheduler, &scheduler_wake, NULL);
        cluster_wake(call->service.store);
    }
    if (call->is_served)
        user_quota_on_served(user_quota_of(server, call));
    if (!request) {
        if (reply->err)
            log_failure(LOG_DEBUG, reply->err, "a request failed after its client had left");
        return;
    }
    request->call = call;
    reply->body = NULL;
    if (reply->err)
        api_fail(call, reply->err);
    if (request->state == SERVING) {
        release_body(request);
        request->state = ANSWERING;
    }
    request_resume(request);
}

static struct MHD_Response *make_response(struct http_request *request)
{
    struct api_call *call = request->call;
    struct service_call *service = &call->service;
    struct MHD_Response *response = NULL;
    struct stat status;
    /* Each of these two may refuse, which turns the response into an error reply. */
    if (call->response_kind == API_EVENTS)
        response = event_stream_open(request);
    else if (call->response_kind == API_TERMINAL)
        response = terminal_open(request);
    if (response)
        return response;
    if (!call->type) {
        buf_resize(&service->bytes, 0);
        json_print(&service->bytes, service->reply);
        buf_putc(&service->bytes, '\n');
        call->type = "application/json";
    } else if (service->file && fstat(service->file, &status) == 0) {
        if ((size_t)status.st_size > SPOOL_BYTES)
            request->download = MAX(fcntl(service->file, F_DUPFD_CLOEXEC, 1), 0);
        response = MHD_create_response_from_fd64((uint64_t)status.st_size, service->file);
        service->file = 0;
        return response;
    }
    size_t size = service->bytes.size;
    return MHD_create_response_from_buffer(size, buf_detach(&service->bytes),
                                           MHD_RESPMEM_MUST_FREE);
}

/* It logs the route's pattern and not the URL, which could hold anything. */
static void log_request(const struct api_call *call, unsigned status)
{
    const char *user = call->service.caller.user;
    if (call->route)
        log_for_job(LOG_DEBUG, json_string(call->service.job, "key", NULL), "%s %s by %s: %u",
                    call->route->method, call->route->path, user ? user : "nobody", status);
    else
        log_debug("a request for no route: %u", status);
}

static void count_reply(unsigned status)
{
    if (status == 401)
        metric_count(&unauthorized);
    if (status >= 200)
        metric_count(&replies, replies.labels[0].values[status / 100 - 2]);
}

static bool is_crowded(const struct server *server)
{
    return server->connection_count - server->session_streams > MAX_CONNECTIONS;
}

static enum MHD_Result respond(struct http_request *request)
{
    struct api_call *call = request->call;
    struct MHD_Response *response = make_response(request);
    unsigned status = call->status ? call->status : 200;
    const char *const headers[][2] = {{"Content-Type", call->type},
                                      {"Content-Security-Policy", CONTENT_SECURITY_POLICY},
                                      {"X-Content-Type-Options", "nosniff"},
                                      {"Referrer-Policy", "no-referrer"},
                                      {"Cache-Control", "no-store"},
                                      {"ETag", call->etag},
                                      {"Request-Id", call->service.request_id},
                                      {"X-Should-Retry", call->is_final ? "false" : NULL},
                                      {"Allow", status == 405 ? request->allowed.data : NULL},
                                      {"WWW-Authenticate", status == 401 ? "Bearer" : NULL},
                                      {"Retry-After", status == 503 ? "2" : NULL}};
    for (size_t i = 0; i < COUNT(headers); i++)
        if (headers[i][1])
            MHD_add_response_header(response, headers[i][0], headers[i][1]);
    if (is_crowded(request->server) || request->server->drain_deadline)
        MHD_add_response_header(response, "Connection", "close");
    log_request(call, status);
    count_reply(status);
    request->state = ANSWERED;
    request->has_client = call->service.request_id &&
                          !peer_has_closed(server_connection(request->connection)->socket);
    server_connection(request->connection)->idle_since = 0;
    if (call->response_kind == API_EVENTS || call->response_kind == API_TERMINAL)
        server_connection(request->connection)->awaits_response = false;
    enum MHD_Result result = MHD_queue_response(request->connection, status, response);
    MHD_destroy_response(response);
    return result;
}

static bool has_failed(const struct http_request *request)
{
    return request->call->status >= 400;
}

static void refuse(struct http_request *request, unsigned status, const char *why)
{
    struct error err;
    error_fill(&err, ERR_USAGE, NULL, "%s", why);
    request->call->status = status;
    api_fail(request->call, &err);
    release_body(request);
}

static void refuse_size(struct http_request *request)
{
    char *why = xformat("this route takes a body of at most %zu bytes", request->max_body);
    refuse(request, 413, why);
    free(why);
}

static enum MHD_Result take_value(void *context, enum MHD_ValueKind kind, const char *name,
                                  size_t name_size, const char *value, size_t size)
{
    struct http_request *request = context;
    char *key = xmemdup(name, name_size);
    for (char *at = key; kind == MHD_HEADER_KIND && *at; at++)
        *at = (char)tolower((unsigned char)*at);
    if (kind != MHD_HEADER_KIND && value && (strlen(value) < size || !utf8_valid(value, size)))
        refuse(request, 400, "the query is not text in UTF-8");
    struct map *values = kind == MHD_HEADER_KIND ? &request->call->headers : &request->call->query;
    const char *earlier = map_get(values, key);
    bool is_list = earlier && kind != MHD_HEADER_KIND && request->call->is_anthropic;
    free(map_put(values, key,
                 is_list ? xformat("%s%c%s", earlier, QUERY_SEPARATOR, or_empty(value))
                         : xstrdup(or_empty(value))));
    free(key);
    return MHD_YES;
}

static struct http_request *new_request(struct server *server, struct MHD_Connection *connection,
                                        const char *path)
{
    struct http_request *request = NEW(struct http_request);
    struct api_call *call = NEW(struct api_call);
    *request = (struct http_request){.server = server, .connection = connection, .call = call};
    *call = (struct api_call){.config_snapshot = config_snapshot_retain(server->config_snapshot),
                              .is_anthropic = starts_with(path, ANTHROPIC_PREFIX),
                              .service = {.store = server->config_snapshot->services.store,
                                          .config = &server->config_snapshot->config}};
    MHD_get_connection_values_n(connection, MHD_HEADER_KIND | MHD_GET_ARGUMENT_KIND, take_value,
                                request);
    origin_read(&call->origin, connection, map_get(&call->headers, "x-forwarded-for"));
    const char *authorization = map_get(&call->headers, "authorization");
    if (authorization && !strncasecmp(authorization, "Bearer ", strlen("Bearer ")))
        call->token = xstrdup(authorization + strlen("Bearer "));
    if (call->is_anthropic && map_get(&call->headers, "x-api-key"))
        string_set(&call->token, map_get(&call->headers, "x-api-key"));
    return request;
}

static uint64_t announced_size(const struct api_call *call)
{
    const char *length = map_get(&call->headers, "content-length");
    return length ? strtoull(length, NULL, 10) : 0;
}

/* Counts a body of this size against the limits, or refuses the request. */
static void reserve_body(struct http_request *request, uint64_t size)
{
    size_t more = size - MIN(size, request->held);
    if (size > request->max_body) {
        refuse_size(request);
    } else if (more && size > SMALL_BODY &&
               (request->server->bodies_held + more > MAX_BODIES ||
                request->quota->body_bytes + more > BODIES_PER_USER)) {
        refuse(request, 429, "the server is receiving too much at once; try again");
    } else {
        request->held += more;
        request->quota->body_bytes += more;
        request->server->bodies_held += more;
    }
}

static void begin_form(struct http_request *request)
{
    struct error err;
    request->form = form_open(request->connection, &err);
    if (!request->form)
        refuse(request, 400, err.cause);
}

static void end_form(struct http_request *request)
{
    if (!form_close(request->form) && !has_failed(request))
        refuse(request, 400, "the form is cut off");
    request->form = NULL;
}

/* Responding before the body has arrived closes the connection, and a client that is still sending
 * may then miss the response. So that is done only if the client waits to be told, or if the body
 * is too large to drain. */
static enum MHD_Result begin_body(struct http_request *request)
{
    uint64_t size = announced_size(request->call);
    request->state = RECEIVING;
    server_connection(request->connection)->idle_since = has_failed(request) ? clock_steady() : 0;
    request->quota = user_quota_of(request->server, request->call);
    if (!has_failed(request))
        reserve_body(request, size);
    if (!has_failed(request) && request->call->route->takes_form)
        begin_form(request);
    if (has_failed(request) && (size > MAX_DRAINED || map_get(&request->call->headers, "expect")))
        return respond(request);
    return MHD_YES;
}

static void find_route(struct http_request *request, const char *method, const char *path)
{
    struct api_call *call = request->call;
    struct error err;
    call->route = call->is_anthropic
                      ? anthropic_find_route(call, method, path, &request->allowed)
                      : route_find(method, path, &call->path_parameter, &request->allowed);
    if (call->route)
        return;
    if (request->allowed.size) {
        call->status = 405;
        error_fill(&err, ERR_USAGE, NULL, "this route takes %s", request->allowed.data);
    } else if (call->is_anthropic) {
        error_fill(&err, ERR_NOT_FOUND,
                   "The manual's page on the Managed Agents API lists what is.",
                   "%.20s %.200s is not supported", method, path + strlen("/anthropic"));
    } else {
        error_fill(&err, ERR_NOT_FOUND, "/openapi.json lists them.", "there is no such route");
    }
    api_fail(call, &err);
}

static size_t max_body_of(const struct api_route *route)
{
    if (route->max_raw_body)
        return route->max_raw_body;
    if (!route_body_schema(route))
        return KIB;
    return route->is_public ? SMALL_BODY : MAX_API_JSON;
}

static enum MHD_Result begin(struct http_request *request, const char *method, const char *path)
{
    if (is_crowded(request->server))
        refuse(request, 429, "the server has too many connections");
    else if (!utf8_valid(path, strlen(path)))
        refuse(request, 400, "the path is not UTF-8");
    else if (!has_failed(request))
        find_route(request, method, path);
    if (has_failed(request))
        return begin_body(request);
    request->max_body = max_body_of(request->call->route);
    if (request->call->route->is_public)
        return begin_body(request);
    if (!request->call->token && request->call->route->operation == OP_OPEN_TERMINAL)
        request->call->token = websocket_token(request->call);
    request_suspend(request);
    request_hand_over(request, api_authenticate);
    return MHD_YES;
}

static int spool_body(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    return service_spool(&((struct api_call *)body)->service, err);
}

static bool must_spool(const struct http_request *request)
{
    return !has_failed(request) &&
           (request->form || request->call->route->operation == OP_PUT_BLOBS) &&
           request->call->service.data.size >= SPOOL_BYTES;
}

static enum MHD_Result receive(struct http_request *request, const char *bytes, size_t size)
{
    request->received += size;
    if (has_failed(request))
        return request->received > request->max_body + MAX_DRAINED ? MHD_NO : MHD_YES;
    reserve_body(request, request->received);
    if (has_failed(request))
        return MHD_YES;
    struct error err;
    if (!request->form)
        buf_add(&request->call->service.data, bytes, size);
    else if (form_receive(request->form, &request->call->service, bytes, size, &err) < 0)
        refuse(request, 400, err.cause);
    return MHD_YES;
}

static void ask_health(struct http_request *request)
{
    struct server *server = request->server;
    struct service_call *service = &request->call->service;
    service->reply = cJSON_CreateObject();
    json_set_string(service->reply, "status", "ok"); /* a failure replaces it */
    request_await(request, actor_ask(&server->actor, server->health, &request_work, request->call));
    request->call = NULL;
}

static void serve(struct http_request *request)
{
    const struct api_route *route = request->call->route;
    request_suspend(request);
    if (route->handle == api_serve_metrics)
        actor_tell(&request->server->actor, request->server->health, &health_refresh, NULL);
    if (route->is_health_check)
        ask_health(request);
    else
        user_quota_serve(request);
}

enum MHD_Result request_handle(void *self, struct MHD_Connection *connection, const char *path,
                               const char *method, const char *version, const char *bytes,
                               size_t *size, void **context)
{
    (void)version;
    struct server *server = self;
    struct http_request *request = *context;
    size_t given = *size;
    *size = 0;
    if (server->is_stopping)
        return MHD_NO;
    if (!request) {
        server_connection(connection)->awaits_response = true;
        *context = new_request(server, connection, path);
        return begin(*context, method, path);
    }
    switch (request->state) {
    case AUTHENTICATING:
        return begin_body(request);
    case RECEIVING:
        if (given && must_spool(request)) {
            *size = given; /* the library offers these bytes again after the connection resumes */
            request_suspend(request);
            request_hand_over(request, spool_body);
            break;
        }
        if (given)
            return receive(request, bytes, given);
        request->state = SERVING;
        end_form(request);
        if (has_failed(request))
            return respond(request);
        serve(request);
        break;
    case ANSWERING:
        return respond(request);
    case SERVING:
    case ANSWERED:
        break;
    }
    return MHD_YES;
}

static void close_download(void *fd)
{
    close(*(int *)fd);
}

static int empty_download(void *fd, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    return ftruncate(*(int *)fd, 0) < 0 ? error_errno(err, "cannot empty a download") : 0;
}

/* The file has no name, so closing it frees its blocks. That is too slow for the event loop. */
static void free_download(struct server *server, int fd)
{
    static const struct topic topic = {"free a download", close_download};
    if (server->is_stopping)
        close(fd);
    else
        actor_work(&server->actor, LANE_SLOW, &topic, xmemdup(&fd, sizeof fd), empty_download);
}

static int mark_sent(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    const struct service_call *call = &((struct api_call *)body)->service;
    return requests_mark_sent(call->store, call->request_id, err);
}

void request_completed(void *self, struct MHD_Connection *connection, void **context,
                       enum MHD_RequestTerminationCode why)
{
    struct server *server = self;
    struct http_request *request = *context;
    if (!request)
        return;
    server_connection(connection)->idle_since = clock_steady();
    server_connection(connection)->awaits_response = false;
    map_remove(&server->working, number_key(request->work).text);
    event_stream_close(request);
    form_close(request->form);
    if (request->download)
        free_download(server, request->download);
    release_body(request);
    if (request->has_client && why == MHD_REQUEST_TERMINATED_COMPLETED_OK && !server->is_stopping) {
        actor_work(&server->actor, LANE_API, &request_sent, request->call, mark_sent);
    } else if (request->call) {
        api_call_release(request->call);
        free(request->call);
    }
    buf_release(&request->allowed);
    free(request);
    *context = NULL;
}
