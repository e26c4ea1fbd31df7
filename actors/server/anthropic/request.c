/* Turns a request into a call of the service: checks its query and body against their schemas, and
 * recognises a retry. */
#include <math.h>
#include <pthread.h>

#include "actors/server/anthropic/internal.h"
#include "base/clock.h"
#include "base/embed.h"
#include "base/schema.h"
#include "base/timestamp.h"
#include "store/requests.h"

/* The official SDKs wait this long before their first retry, and then twice as long each time. */
#define FIRST_BACKOFF_S 0.5
#define MAX_BACKOFF_S 8
#define MAX_RETRIES 100
#define SLACK_S 2
/* A client with a timeout up to this may have given up on a response that a proxy has held back. */
#define SHORT_TIMEOUT_S 30

#define SCHEMA_FILES(X)                                                                            \
    X(agents)                                                                                      \
    X(common)                                                                                      \
    X(deployments)                                                                                 \
    X(environments)                                                                                \
    X(files)                                                                                       \
    X(threads)                                                                                     \
    X(repositories)                                                                                \
    X(events)                                                                                      \
    X(memory)                                                                                      \
    X(mcp)                                                                                         \
    X(vaults)                                                                                      \
    X(sessions)

#define EMBED_SCHEMAS(name) EMBED(schemas_##name, "actors/server/anthropic/schemas/" #name ".json");
SCHEMA_FILES(EMBED_SCHEMAS)

static cJSON *schemas;
static double started; /* about when this process served its first request */

static void read_schemas(void)
{
#define ROW(name) schemas_##name,
    const char *const files[] = {SCHEMA_FILES(ROW)};
#undef ROW
    started = clock_wall();
    schemas = cJSON_CreateObject();
    for (size_t i = 0; i < COUNT(files); i++) {
        cJSON *file = json_parse_text(files[i]);
        json_merge(schemas, file);
        cJSON_Delete(file);
    }
}

static cJSON *parse_parameter(const cJSON *schema, const char *text)
{
    const char *type = json_string(schema, "type", "string");
    if (!streq(type, "array"))
        return api_parse_value(type, text);
    struct list items = {0};
    cJSON *array = cJSON_CreateArray();
    list_split(&items, text, QUERY_SEPARATOR);
    for (size_t i = 0; i < items.count; i++)
        cJSON_AddItemToArray(array, cJSON_CreateString(items.items[i]));
    list_release(&items);
    return array;
}

static int add_parameter(cJSON *query, const cJSON *properties, const char *key, const char *text,
                         struct error *err)
{
    double time;
    char *name = xmemdup(key, strlen(key) - (ends_with(key, "[]") ? 2 : 0));
    int result = 0;
    if (starts_with(name, "created_at[") && !timestamp_parse(text, &time))
        result = error_set(err, ERR_USAGE, "Give one such as 2026-04-01T09:30:00Z.",
                           "%s is not a time with a zone", name);
    json_set(query, name, parse_parameter(json_get(properties, name), text));
    free(name);
    return result;
}

static int read_query(struct api_call *call, const char *schema, struct error *err)
{
    const cJSON *properties = json_get(json_get(schemas, schema), "properties");
    cJSON *query = cJSON_CreateObject();
    int result = 0;
    MAP_EACH(item, &call->query)
        if (result == 0 && !streq(item->key, "beta") && *(char *)item->value)
            result = add_parameter(query, properties, item->key, item->value, err);
    if (result == 0)
        result = schema_check_named(schemas, schema, query, err);
    if (result < 0)
        error_context(err, "the query");
    json_merge(call->service.params, query);
    cJSON_Delete(query);
    return result;
}

static int read_body(struct api_call *call, const struct anthropic_route *route, struct error *err)
{
    struct service_call *service = &call->service;
    if (route->read_body || !service->data.size)
        service->params = cJSON_CreateObject();
    else if (api_parse_body(service, err) < 0)
        return -1;
    if (route->read_body && route->read_body(call, err) < 0)
        return -1;
    return schema_check_named(schemas, or_default(route->body, "nothing"), service->params, err);
}

static double number_in_header(const struct api_call *call, const char *name, double max)
{
    double number = strtod(or_empty(map_get(&call->headers, name)), NULL);
    return number > 0 && number <= max ? number : 0;
}

/* Returns how long before a retry its first attempt can have had a response. */
static double retry_window(const struct api_call *call, int64_t retries)
{
    double timeout = number_in_header(call, "x-stainless-read-timeout", SHORT_TIMEOUT_S);
    return SLACK_S + timeout + MIN(ldexp(FIRST_BACKOFF_S, (int)retries - 1), MAX_BACKOFF_S);
}

/* It is stored, and a body may hold a weak secret. With the token in it, which is not stored, a
 * copy of the database is not enough to test guesses. */
static struct hash_text fingerprint_of(const struct api_call *call)
{
    const struct service_call *service = &call->service;
    struct buf all = {0};
    const char *parts[] = {
        call->token,        call->route->method,    call->route->path,
        service->target.id, service->target.parent, map_get(&call->headers, "idempotency-key")};
    for (size_t i = 0; i < COUNT(parts); i++)
        json_quote(&all, or_empty(parts[i]));
    json_print(&all, service->params);
    struct hash hash = hash_of(all.data, all.size);
    buf_release(&all);
    return hash_hex(&hash);
}

/* The official SDKs send no idempotency key, but they do count their retries. A response that was
 * sent before this server started has arrived: the retry is of a request that found it down. */
static int identify(struct api_call *call, struct error *err)
{
    struct service_call *service = &call->service;
    struct hash_text fingerprint = fingerprint_of(call);
    struct request_attempt attempt = {
        .fingerprint = fingerprint.text,
        .number = (int64_t)number_in_header(call, "x-stainless-retry-count", MAX_RETRIES)};
    if (map_get(&call->headers, "idempotency-key")) {
        service->request_id = xstrdup(fingerprint.text);
        service->is_retry = true;
        return 0;
    }
    attempt.sent_since = clock_wall() - retry_window(call, attempt.number);
    if (!store_is_shared(service->store))
        attempt.sent_since = MAX(attempt.sent_since, started);
    service->request_id = requests_begin(service->store, &attempt, &service->is_retry, err);
    return service->request_id ? 0 : -1;
}

int anthropic_serve(struct api_call *call, struct error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const struct anthropic_route *route = (const struct anthropic_route *)call->route;
    pthread_once(&once, read_schemas);
    if (route->unsupported)
        return error_set(err, ERR_NOT_FOUND, route->unsupported, "%s is not supported",
                         route->api.path + strlen("/anthropic"));
    if (map_get(&call->headers, "anthropic-workspace-id"))
        return error_set(err, ERR_USAGE, "Leave it out; each user has a workspace of their own.",
                         "workspace_id is not supported");
    if (read_body(call, route, err) < 0 ||
        read_query(call, or_default(route->query, "nothing"), err) < 0 ||
        (!streq(route->api.method, "GET") && identify(call, err) < 0))
        return -1;
    call->service.operation = route->api.operation;
    return route->handle ? route->handle(call, err) : service_run(&call->service, err);
}

static const char *error_type_of(unsigned status)
{
    static const struct {
        unsigned status;
        const char *type;
    } types[] = {{401, "authentication_error"},
                 {403, "permission_error"},
                 {404, "not_found_error"},
                 {409, "conflict_error"},
                 {413, "request_too_large"},
                 {429, "rate_limit_error"},
                 {500, "api_error"},
                 {503, "overloaded_error"}};
    for (size_t i = 0; i < COUNT(types); i++)
        if (types[i].status == status)
            return types[i].type;
    return "invalid_request_error";
}

/* An operation that fails may leave members for the error, such as its type, in its reply. */
cJSON *anthropic_error(struct api_call *call, const struct error *err)
{
    cJSON *body = cJSON_CreateObject();
    char *message = error_text(err);
    json_set_string(body, "type", "error");
    cJSON *error = json_set(body, "error", cJSON_CreateObject());
    json_set_string(error, "type", error_type_of(call->status));
    json_set_string(error, "message", message);
    json_merge(error, json_get(call->service.reply, "error"));
    free(message);
    /* The SDKs would otherwise repeat a conflict, a spent quota and a failure that cannot pass. */
    call->is_final = err->kind == ERR_CONFLICT || err->kind == ERR_QUOTA || err->kind == ERR_FAILED;
    return body;
}
