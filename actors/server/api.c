#include "actors/server/api.h"

#include <errno.h>
#include <strings.h>

#include "actors/server/anthropic/anthropic.h"
#include "actors/server/http/websocket.h"
#include "base/log.h"
#include "base/schema.h"

#define MAX_DEPTH 32
#define MAX_VALUES 100000

int api_authenticate(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    struct api_call *call = body;
    struct service_call *service = &call->service;
    if (!call->token) {
        error_fill(err, ERR_NOT_FOUND, "Send \"Authorization: Bearer TOKEN\".",
                   "the request has no token");
        sign_ins_note_refusal(service->store, &call->origin, "no_token", NULL, NULL);
    } else if (tokens_authenticate(service->store, call->token, &call->origin, &service->caller,
                                   err) == 0) {
        return 0;
    }
    if (err->kind == ERR_NOT_FOUND) {
        call->status = 401;
        log_warn("refused a sign-in for %s %s: %s", call->route->method, call->route->path,
                 err->cause);
    }
    return -1;
}

int api_check_shape(const struct buf *text, struct error *err)
{
    long depth = 0, values = 0;
    bool in_string = false;
    for (const char *at = text->data; at < text->data + text->size; at++) {
        if (in_string && *at == '\\')
            at++;
        else if (*at == '"')
            in_string = !in_string;
        else if (!in_string) {
            depth += (*at == '[' || *at == '{') - (*at == ']' || *at == '}');
            values += *at == ',' || *at == '[' || *at == '{';
        }
        if (depth > MAX_DEPTH || values > MAX_VALUES)
            return error_set(err, ERR_USAGE, NULL, "a body has at most %d levels and %d values",
                             MAX_DEPTH, MAX_VALUES);
    }
    return 0;
}

static bool has_nul(const cJSON *value)
{
    const cJSON *member;
    cJSON_ArrayForEach(member, value)
        if (has_nul(member))
            return true;
    return cJSON_IsString(value) && json_has_nul(value->valuestring);
}

int api_parse_body(struct service_call *service, struct error *err)
{
    if (api_check_shape(&service->data, err) < 0)
        return -1;
    service->params = json_parse(service->data.data, service->data.size);
    buf_release(&service->data);
    if (!service->params)
        return error_set(err, ERR_USAGE, "Send one JSON object.", "the body is not valid JSON");
    if (has_nul(service->params))
        return error_set(err, ERR_USAGE, NULL, "text in the body has a NUL");
    return 0;
}

int api_read_body(struct api_call *call, struct error *err)
{
    struct service_call *service = &call->service;
    const cJSON *schema = route_body_schema(call->route);
    if (!schema || !service->data.size)
        service->params = cJSON_CreateObject();
    else if (api_parse_body(service, err) < 0)
        return -1;
    return schema ? schema_check(schema, service->params, err) : 0;
}

cJSON *api_parse_value(const char *type, const char *text)
{
    bool is_true = streq(text, "true") || streq(text, "1");
    if (streq(type, "boolean") && (is_true || streq(text, "false") || streq(text, "0")))
        return cJSON_CreateBool(is_true);
    if (streq(type, "integer")) {
        char *end;
        errno = 0;
        long long number = strtoll(text, &end, 10);
        if (!*end && !errno)
            return cJSON_CreateNumber((double)number);
    }
    return cJSON_CreateString(text);
}

static void pass_on(struct api_call *call, const char *place, const char *name, const char *text)
{
    const char *type = route_parameter_type(call->route, place, name);
    if (type && *text)
        json_set(call->service.params, name, api_parse_value(type, text));
}

static bool names_job(const struct api_route *route)
{
    return strstr(route->path, "{id}");
}

static void read_url_parameters(struct api_call *call)
{
    MAP_EACH(item, &call->query)
        if (!names_job(call->route) || !streq(item->key, "owner"))
            pass_on(call, "query", item->key, item->value);
    if (!call->path_parameter || names_job(call->route))
        return;
    const char *start = strchr(call->route->path, '{') + 1;
    char *name = xmemdup(start, strcspn(start, "}"));
    pass_on(call, "path", name, call->path_parameter);
    free(name);
}

static int authenticate_again(struct api_call *call, struct error *err)
{
    struct caller now = {0};
    if (tokens_authenticate(call->service.store, call->token, &call->origin, &now, err) < 0) {
        call->status = err->kind == ERR_NOT_FOUND ? 401 : 0;
        return -1;
    }
    caller_release(&call->service.caller);
    call->service.caller = now;
    return 0;
}

/* Rights come before input, so that a bad body tells a stranger nothing about a job. */
static int prepare_operation(struct api_call *call, struct error *err)
{
    const char *owner = map_get(&call->query, "owner");
    if (names_job(call->route) && owner && *owner)
        call->service.job_name = job_key_for_user(owner, call->path_parameter);
    else if (names_job(call->route))
        call->service.job_name = xstrdup(call->path_parameter);
    call->service.operation = call->route->operation;
    if (service_needs_fresh_caller(call->route->operation) && authenticate_again(call, err) < 0)
        return -1;
    if (service_authorize(&call->service, err) < 0 || api_read_body(call, err) < 0)
        return -1;
    read_url_parameters(call);
    return 0;
}

int api_serve(void *body, const atomic_bool *cancelled, struct error *err)
{
    struct api_call *call = body;
    const struct api_route *route = call->route;
    call->service.cancelled = cancelled;
    call->is_served = true;
    call->type = route->type;
    if (route->operation != OP_NONE && !call->is_anthropic && prepare_operation(call, err) < 0)
        return -1;
    int result = route->handle ? route->handle(call, err) : service_run(&call->service, err);
    if (result == 0 && call->service.created)
        call->status = 201;
    return result;
}

int api_serve_events(struct api_call *call, struct error *err)
{
    const char *last = map_get(&call->headers, "last-event-id");
    if (last)
        pass_on(call, "query", "after", last);
    call->response_kind = API_EVENTS;
    return service_run(&call->service, err);
}

int api_serve_terminal(struct api_call *call, struct error *err)
{
    const char *upgrade = map_get(&call->headers, "upgrade");
    if (websocket_is_requested(call)) {
        if (websocket_check_request(call, err) < 0)
            return -1;
    } else if (!upgrade || strcasecmp(upgrade, TERMINAL_PROTOCOL) != 0) {
        call->status = 426;
        return error_set(err, ERR_USAGE, "Use `reins ssh`.",
                         "this route needs \"Upgrade: " TERMINAL_PROTOCOL "\"");
    }
    call->response_kind = API_TERMINAL;
    return service_run(&call->service, err);
}

int api_serve_memory_file(struct api_call *call, struct error *err)
{
    if (service_run(&call->service, err) < 0)
        return -1;
    call->etag = xformat("\"%lld\"", (long long)json_count(call->service.reply, "version", 0));
    return 0;
}

static unsigned status_of(enum error_kind kind)
{
    switch (kind) {
    case ERR_USAGE:
        return 400;
    case ERR_DENIED:
        return 403;
    case ERR_NOT_FOUND:
        return 404;
    case ERR_CONFLICT:
    case ERR_BUSY:
        return 409;
    case ERR_TOO_LONG:
        return 413;
    case ERR_QUOTA:
        return 429;
    case ERR_UNAVAILABLE:
    case ERR_CANCELLED:
        return 503;
    default:
        return 500;
    }
}

static const char *code_of(unsigned status)
{
    static const struct {
        unsigned status;
        const char *code;
    } codes[] = {{400, "usage"},      {401, "unauthorized"}, {403, "forbidden"},
                 {404, "not_found"},  {405, "wrong_method"}, {409, "conflict"},
                 {413, "too_large"},  {426, "usage"},        {429, "limit"},
                 {503, "unavailable"}};
    for (size_t i = 0; i < COUNT(codes); i++)
        if (codes[i].status == status)
            return codes[i].code;
    return "failed";
}

static cJSON *native_error(unsigned status, const struct error *err)
{
    cJSON *body = cJSON_CreateObject(), *error = json_set(body, "error", cJSON_CreateObject());
    char *message = error_text(err);
    json_set_string(error, "code", code_of(status));
    json_set_string(error, "message", message);
    free(message);
    return body;
}

void api_fail(struct api_call *call, const struct error *err)
{
    if (call->status < 400)
        call->status = status_of(err->kind);
    if (call->status >= 500 && !call->route->is_health_check) /* that logs its own failures */
        log_failure(LOG_ERROR, err, "%s %s failed with %u", call->route->method, call->route->path,
                    call->status);
    call->response_kind = API_REPLY;
    call->type = NULL;
    cJSON *body = call->is_anthropic ? anthropic_error(call, err) : native_error(call->status, err);
    cJSON_Delete(call->service.reply);
    call->service.reply = body;
}

void api_call_release(void *body)
{
    struct api_call *call = body;
    service_call_release(&call->service);
    config_snapshot_drop(call->config_snapshot);
    free(call->token);
    free(call->path_parameter);
    free(call->etag);
    cJSON_Delete(call->report_state);
    if (call->format)
        call->format->free(call->format);
    map_release(&call->query, free);
    map_release(&call->headers, free);
}
