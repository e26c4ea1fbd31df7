#include "actors/service/api.h"

#include <errno.h>
#include <unistd.h>

#include "base/schema.h"
#include "store/job/export.h"
#include "store/job_access.h"

#define MAX_DEPTH 32
#define MAX_VALUES 100000

int api_authenticate(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    struct api_call *call = body;
    int result = call->token
                     ? users_authenticate(call->store, call->token, &call->caller, err)
                     : error_set(err, ERR_NOT_FOUND, "Send \"Authorization: Bearer TOKEN\".",
                                 "the request has no token");
    if (result < 0 && err->kind == ERR_NOT_FOUND)
        call->status = 401;
    return result;
}

/* Before parsing, where each value would take far more room than its text. */
static int check_shape(const struct buf *text, struct error *err)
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

static int read_json(struct api_call *call, const cJSON *schema, struct error *err)
{
    if (!call->body.size)
        buf_puts(&call->body, "{}");
    if (check_shape(&call->body, err) < 0)
        return -1;
    if (!(call->json = json_parse(call->body.data, call->body.size)))
        return error_set(err, ERR_USAGE, "Send one JSON object.", "the body is not valid JSON");
    buf_release(&call->body);
    if (has_nul(call->json))
        return error_set(err, ERR_USAGE, NULL, "text in the body has a NUL");
    return schema_check(schema, call->json, err);
}

int api_serve(void *body, const atomic_bool *cancelled, struct error *err)
{
    struct api_call *call = body;
    const struct api_route *route = call->route;
    call->cancelled = cancelled;
    call->is_served = true;
    if (route->access >= API_SEES_JOB &&
        !(call->job =
              access_find_job(call->store, call->caller.user, call->parameter,
                              api_query(call, "owner"), route->access == API_CONTROLS_JOB, err)))
        return -1;
    const cJSON *schema = api_body_schema(route);
    return schema && read_json(call, schema, err) < 0 ? -1 : route->handle(call, err);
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

void api_fail(struct api_call *call, const struct error *err)
{
    char *message = error_text(err);
    call->status = call->status >= 400 ? call->status : status_of(err->kind);
    call->response_kind = API_REPLY;
    cJSON_Delete(call->reply);
    call->reply = cJSON_CreateObject();
    cJSON *error = json_set(call->reply, "error", cJSON_CreateObject());
    json_set_string(error, "code", code_of(call->status));
    json_set_string(error, "message", message);
    free(message);
}

void api_call_release(void *body)
{
    struct api_call *call = body;
    config_snapshot_drop(call->config_snapshot);
    free(call->token);
    free(call->parameter);
    free(call->etag);
    map_release(&call->query, free);
    map_release(&call->headers, free);
    buf_release(&call->body);
    buf_release(&call->bytes);
    caller_release(&call->caller);
    cJSON_Delete(call->json);
    cJSON_Delete(call->job);
    cJSON_Delete(call->reply);
    if (call->file)
        close(call->file);
}

const char *api_query(const struct api_call *call, const char *name)
{
    const char *value = map_get(&call->query, name);
    return value && *value ? value : NULL;
}

int api_query_count(const struct api_call *call, const char *name, int64_t min, int64_t max,
                    int64_t *value, struct error *err)
{
    const char *text = api_query(call, name);
    char *end;
    if (!text)
        return 0;
    errno = 0;
    *value = strtoll(text, &end, 10);
    return !*end && !errno && *value >= min && *value <= max
               ? 0
               : error_set(err, ERR_USAGE, NULL, "%s must be a whole number from %lld to %lld",
                           name, (long long)min, (long long)max);
}

int api_query_flag(const struct api_call *call, const char *name, bool *value, struct error *err)
{
    const char *text = api_query(call, name);
    if (text && !streq(text, "true") && !streq(text, "false"))
        return error_set(err, ERR_USAGE, NULL, "%s must be true or false", name);
    *value = text ? streq(text, "true") : *value;
    return 0;
}

const char *api_job_key(const struct api_call *call)
{
    return json_string(call->job, "key", "");
}

void api_trim_job(cJSON *job)
{
    static const char *const own[] = {"key",         "config",     "fingerprint",
                                      "model_entry", "controlled", "uploaded"};
    for (size_t i = 0; i < COUNT(own); i++)
        cJSON_DeleteItemFromObjectCaseSensitive(job, own[i]);
}

int api_reply_with_job(struct api_call *call, const char *key, struct error *err)
{
    /* The summary is read first: what it says has ended is whole in the log that is read after. */
    struct export export = {.store = call->store, .key = xstrdup(key)};
    cJSON *summary = access_get_job(call->store, call->caller.user, key, err);
    int result = summary ? export_job(&export, NULL, err) : -1;
    if (result == 0) {
        call->reply = cJSON_Duplicate(summary, true);
        json_merge(call->reply, export.result);
        json_set_string(call->reply, "task", export.task);
        if (json_get(summary, "owner")) {
            json_set_string(call->reply, "status", json_string(summary, "status", ""));
            json_set_string(call->reply, "reason", json_string(summary, "reason", NULL));
        }
        api_trim_job(call->reply);
    }
    cJSON_Delete(summary);
    export_release(&export);
    return result;
}
