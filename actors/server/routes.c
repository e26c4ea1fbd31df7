#include <ctype.h>
#include <pthread.h>

#include "actors/server/api.h"
#include "base/embed.h"
#include "base/limits.h"
#include "base/path.h"

#define MAX_HOOK_BYTES (25 * MIB) /* the same as GitHub's limit */
#define MAX_UPLOAD_BYTES (257 * MIB)
#define JSON "application/json"
#define PATCH "text/x-diff"

EMBED(embedded_openapi, "actors/server/openapi.json");

static int serve_openapi(struct api_call *call, struct error *err)
{
    (void)err;
    buf_puts(&call->service.bytes, embedded_openapi);
    return 0;
}

static const struct api_route routes[] = {
    {"GET", "/v1/jobs", .operation = OP_LIST_JOBS},
    {"POST", "/v1/jobs", .operation = OP_SUBMIT},
    {"GET", "/v1/jobs/{id}", .operation = OP_GET_JOB},
    {"DELETE", "/v1/jobs/{id}", .operation = OP_REMOVE_JOB},
    {"GET", "/v1/jobs/{id}/events", OP_SUBSCRIBE, .handle = api_serve_events},
    {"GET", "/v1/jobs/{id}/overlay.zip", OP_GET_OVERLAY, .type = "application/zip"},
    {"GET", "/v1/jobs/{id}/changes.patch", OP_GET_PATCH, .type = PATCH},
    {"GET", "/v1/jobs/{id}/trajectory.json", OP_GET_TRAJECTORY, .type = JSON},
    {"GET", "/v1/jobs/{id}/outputs.zip", OP_GET_OUTPUTS, .type = "application/zip"},
    {"GET", "/v1/jobs/{id}/saved", OP_GET_SAVED_PATCH, .type = PATCH},
    {"POST", "/v1/jobs/{id}/messages", .operation = OP_SEND},
    {"POST", "/v1/jobs/{id}/rewind", .operation = OP_REWIND},
    {"POST", "/v1/jobs/{id}/compact", .operation = OP_COMPACT},
    {"POST", "/v1/jobs/{id}/settings", .operation = OP_CHANGE_SETTINGS},
    {"POST", "/v1/jobs/{id}/cancel", .operation = OP_CANCEL},
    {"POST", "/v1/jobs/{id}/resume", .operation = OP_RESUME},
    {"POST", "/v1/jobs/{id}/approve", .operation = OP_APPROVE},
    {"POST", "/v1/jobs/{id}/deny", .operation = OP_DENY},
    {"POST", "/v1/jobs/{id}/share", .operation = OP_SHARE},
    {"POST", "/v1/jobs/{id}/fork", .operation = OP_FORK},
    {"GET", "/v1/jobs/{id}/terminal", OP_OPEN_TERMINAL, .handle = api_serve_terminal},
    {"POST", "/v1/jobs/{id}/pr", .operation = OP_PUBLISH},
    {"PUT", "/v1/batches/{name}", .operation = OP_SUBMIT_BATCH},
    {"GET", "/v1/batches/{name}", .operation = OP_GET_BATCH},
    {"POST", "/v1/uploads/missing", .operation = OP_FIND_MISSING_BLOBS},
    {"POST", "/v1/uploads/blobs", OP_PUT_BLOBS, .max_raw_body = MAX_UPLOAD_BYTES},
    {"GET", "/v1/memories", .operation = OP_LIST_MEMORIES},
    {"GET", "/v1/memories/file", OP_GET_MEMORY, .handle = api_serve_memory_file,
     .type = "application/octet-stream"},
    {"PUT", "/v1/memories/file", OP_PUT_MEMORY, .max_raw_body = LIMIT_MEMORY_FILE},
    {"DELETE", "/v1/memories/file", .operation = OP_REMOVE_MEMORY},
    {"GET", "/v1/memories/log", .operation = OP_LIST_MEMORY_VERSIONS},
    {"POST", "/v1/memories/restore", .operation = OP_RESTORE_MEMORY},
    {"POST", "/v1/memories/erase", .operation = OP_ERASE_MEMORY},
    {"GET", "/v1/proposals", .operation = OP_LIST_PROPOSALS},
    {"POST", "/v1/proposals/{number}/accept", .operation = OP_ACCEPT_PROPOSAL},
    {"POST", "/v1/proposals/{number}/reject", .operation = OP_REJECT_PROPOSAL},
    {"GET", "/v1/skills", .operation = OP_LIST_SKILLS},
    {"PUT", "/v1/skills", .operation = OP_PUT_SKILL},
    {"DELETE", "/v1/skills", .operation = OP_REMOVE_SKILL},
    {"GET", "/v1/search", .operation = OP_SEARCH},
    {"GET", "/v1/me", .operation = OP_DESCRIBE_CALLER},
    {"GET", "/v1/models", .operation = OP_LIST_MODELS},
    {"GET", "/v1/usage", .operation = OP_GET_USAGE},
    {"GET", "/v1/storage", .operation = OP_GET_STORAGE},
    {"GET", "/v1/usage.csv", OP_EXPORT_USAGE, .type = "text/csv; charset=utf-8"},
    {"GET", "/v1/users", .operation = OP_LIST_USERS},
    {"POST", "/v1/users", .operation = OP_ADD_USER},
    {"PATCH", "/v1/users/{name}", .operation = OP_CHANGE_USER},
    {"DELETE", "/v1/users/{name}", .operation = OP_REMOVE_USER},
    {"PUT", "/v1/users/{name}/identity", .operation = OP_LINK_USER},
    {"DELETE", "/v1/users/{name}/identity", .operation = OP_UNLINK_USER},
    {"POST", "/v1/logins/find", .operation = OP_FIND_LOGIN},
    {"POST", "/v1/logins/decide", .operation = OP_DECIDE_LOGIN},
    {"GET", "/v1/groups", .operation = OP_LIST_GROUPS},
    {"PATCH", "/v1/groups/{name}", .operation = OP_CHANGE_GROUP, .takes_slashes = true},
    {"GET", "/v1/tokens", .operation = OP_LIST_TOKENS},
    {"POST", "/v1/tokens", .operation = OP_ADD_TOKEN},
    {"DELETE", "/v1/tokens/{token}", .operation = OP_REVOKE_TOKEN},
    {"GET", "/v1/audit", .operation = OP_LIST_AUDIT},
    {"GET", "/v1/audit/verify", .operation = OP_VERIFY_AUDIT},
    {"GET", "/v1/schedules", .operation = OP_LIST_SCHEDULES},
    {"GET", "/v1/vms", .operation = OP_LIST_VMS},
    {"DELETE", "/v1/vms/{name}", .operation = OP_REMOVE_VM},

    {"POST", "/v1/hooks/{name}", .handle = api_serve_hook, .max_raw_body = MAX_HOOK_BYTES,
     .is_public = true},
    {"GET", "/v1/sign-on", .handle = api_serve_sign_on, .is_public = true},
    {"POST", "/v1/sign-on/start", .handle = api_serve_sign_on_start, .is_public = true,
     .asks_provider = true},
    {"POST", "/v1/sign-on/finish", .handle = api_serve_sign_on_finish, .is_public = true,
     .asks_provider = true},
    {"POST", "/v1/logins", .handle = api_serve_login_start, .is_public = true},
    {"POST", "/v1/logins/collect", .handle = api_serve_login_collect, .is_public = true},
    {"POST", "/mcp", .handle = api_serve_mcp, .max_raw_body = MAX_API_JSON},
    {"GET", "/metrics", .handle = api_serve_metrics,
     .type = "text/plain; version=0.0.4; charset=utf-8"},
    {"GET", "/healthz", .is_health_check = true, .is_public = true},
    {"GET", "/openapi.json", .handle = serve_openapi, .type = JSON, .is_public = true},
    {"GET", "/", .handle = api_serve_page, .is_public = true},
    {"GET", "/assets/{name}", .handle = api_serve_page, .is_public = true, .takes_slashes = true},
};

static cJSON *openapi;
static const cJSON *entries[COUNT(routes)]; /* each route's entry in it */

static void read_openapi(void)
{
    openapi = json_parse_text(embedded_openapi);
    for (size_t i = 0; i < COUNT(routes); i++) {
        char method[8] = "";
        for (size_t at = 0; routes[i].method[at]; at++)
            method[at] = (char)tolower(routes[i].method[at]);
        entries[i] = json_get(json_get(json_get(openapi, "paths"), routes[i].path), method);
    }
}

static const cJSON *entry_of(const struct api_route *route)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_openapi);
    return entries[route - routes];
}

const cJSON *route_body_schema(const struct api_route *route)
{
    if (route->max_raw_body)
        return NULL;
    const cJSON *body = json_get(entry_of(route), "requestBody");
    return json_get(json_get(json_get(body, "content"), JSON), "schema");
}

static const cJSON *resolve_parameter(const cJSON *parameter)
{
    const char *reference = json_string(parameter, "$ref", NULL);
    if (!reference)
        return parameter;
    return json_get(json_get(json_get(openapi, "components"), "parameters"), path_name(reference));
}

const char *route_parameter_type(const struct api_route *route, const char *place, const char *name)
{
    const cJSON *listed;
    cJSON_ArrayForEach(listed, json_get(entry_of(route), "parameters")) {
        const cJSON *parameter = resolve_parameter(listed);
        if (streq(json_string(parameter, "name", ""), name) &&
            streq(json_string(parameter, "in", ""), place))
            return json_string(json_get(parameter, "schema"), "type", "string");
    }
    return NULL;
}

static bool matches(const struct api_route *route, const char *path, char **parameter)
{
    const char *pattern = route->path;
    size_t before = strcspn(pattern, "{");
    if (!pattern[before])
        return streq(pattern, path);
    if (strncmp(pattern, path, before) != 0)
        return false;
    size_t size = strcspn(path + before, route->takes_slashes ? "" : "/");
    if (!size || !streq(strchr(pattern, '}') + 1, path + before + size))
        return false;
    free(*parameter);
    *parameter = xmemdup(path + before, size);
    return true;
}

const struct api_route *route_find(const char *method, const char *path, char **parameter,
                                   struct buf *allowed)
{
    if (streq(method, "HEAD"))
        method = "GET";
    for (const struct api_route *route = routes; route < routes + COUNT(routes); route++) {
        /* The test of access rights walks openapi.json, so a route that it lacks is not served. */
        if (!entry_of(route) || !matches(route, path, parameter))
            continue;
        if (streq(route->method, method))
            return route;
        buf_printf(allowed, "%s%s", allowed->size ? ", " : "", route->method);
    }
    return NULL;
}

const struct api_route *route_of_operation(enum operation operation)
{
    for (size_t i = 0; i < COUNT(routes); i++)
        if (routes[i].operation == operation)
            return &routes[i];
    return NULL;
}
