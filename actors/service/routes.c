#include <ctype.h>
#include <pthread.h>

#include "actors/service/handlers.h"
#include "base/embed.h"
#include "base/limits.h"

EMBED(embedded_openapi, "actors/service/openapi.json");

static int route_openapi(struct api_call *call, struct error *err)
{
    (void)err;
    buf_puts(&call->bytes, embedded_openapi);
    call->type = "application/json";
    return 0;
}

static const struct api_route routes[] = {
    {"GET", "/v1/jobs", API_USER, route_list_jobs, 0},
    {"POST", "/v1/jobs", API_USER, route_submit, 0},
    {"GET", "/v1/jobs/{id}", API_SEES_JOB, route_get_job, 0},
    {"DELETE", "/v1/jobs/{id}", API_CONTROLS_JOB, route_remove_job, 0},
    {"GET", "/v1/jobs/{id}/events", API_SEES_JOB, route_events, 0},
    {"GET", "/v1/jobs/{id}/overlay.zip", API_SEES_JOB, route_overlay, 0},
    {"GET", "/v1/jobs/{id}/changes.patch", API_SEES_JOB, route_file, 0},
    {"GET", "/v1/jobs/{id}/trajectory.json", API_SEES_JOB, route_file, 0},
    {"GET", "/v1/jobs/{id}/saved", API_SEES_JOB, route_saved_patch, 0},
    {"POST", "/v1/jobs/{id}/messages", API_CONTROLS_JOB, route_message, 0},
    {"POST", "/v1/jobs/{id}/cancel", API_CONTROLS_JOB, route_cancel, 0},
    {"POST", "/v1/jobs/{id}/resume", API_CONTROLS_JOB, route_resume, 0},
    {"POST", "/v1/jobs/{id}/approve", API_SEES_JOB, route_answer, 0},
    {"POST", "/v1/jobs/{id}/deny", API_SEES_JOB, route_answer, 0},
    {"POST", "/v1/jobs/{id}/share", API_CONTROLS_JOB, route_share, 0},
    {"POST", "/v1/jobs/{id}/fork", API_SEES_JOB, route_fork, 0},
    {"GET", "/v1/jobs/{id}/terminal", API_CONTROLS_JOB, route_terminal, 0},
    {"POST", "/v1/jobs/{id}/pr", API_CONTROLS_JOB, route_pull_request, 0},
    {"POST", "/v1/hooks/{name}", API_OPEN, route_hook, MAX_HOOK_BYTES},
    {"POST", "/v1/uploads/missing", API_USER, route_missing_blobs, 0},
    {"POST", "/v1/uploads/blobs", API_USER, route_put_blobs, MAX_UPLOAD_BYTES},
    {"GET", "/v1/memories", API_USER, route_list_memories, 0},
    {"GET", "/v1/memories/file", API_USER, route_get_memory, 0},
    {"PUT", "/v1/memories/file", API_USER, route_change_memory, LIMIT_MEMORY_FILE},
    {"DELETE", "/v1/memories/file", API_USER, route_change_memory, 0},
    {"GET", "/v1/memories/log", API_USER, route_memory_log, 0},
    {"POST", "/v1/memories/restore", API_USER, route_restore_memory, 0},
    {"POST", "/v1/memories/erase", API_USER, route_erase_memory, 0},
    {"GET", "/v1/proposals", API_USER, route_proposals, 0},
    {"POST", "/v1/proposals/{number}/accept", API_USER, route_decide, 0},
    {"POST", "/v1/proposals/{number}/reject", API_USER, route_decide, 0},
    {"GET", "/v1/skills", API_USER, route_list_skills, 0},
    {"PUT", "/v1/skills", API_USER, route_change_skill, 0},
    {"DELETE", "/v1/skills", API_USER, route_change_skill, 0},
    {"GET", "/v1/search", API_USER, route_search, 0},
    {"GET", "/v1/me", API_USER, route_me, 0},
    {"GET", "/v1/usage", API_USER, route_usage, 0},
    {"GET", "/v1/audit", API_USER, route_audit, 0},
    {"GET", "/v1/vms", API_USER, route_vms, 0},
    {"GET", "/metrics", API_USER, route_metrics, 0},
    {"GET", "/healthz", API_OPEN, route_health, 0},
    {"GET", "/openapi.json", API_OPEN, route_openapi, 0},
    {"GET", "/", API_OPEN, route_page, 0},
    {"GET", "/assets/{name}", API_OPEN, route_page, 0},
};

static cJSON *description;
static const cJSON *operations[COUNT(routes)];

/* The access test goes through openapi.json, so a route that is not in it must not exist. */
static void read_description(void)
{
    description = json_parse_text(embedded_openapi);
    for (size_t i = 0; i < COUNT(routes); i++) {
        char method[8] = "";
        for (size_t at = 0; routes[i].method[at]; at++)
            method[at] = (char)tolower(routes[i].method[at]);
        operations[i] = json_get(json_get(json_get(description, "paths"), routes[i].path), method);
    }
}

const cJSON *api_body_schema(const struct api_route *route)
{
    const cJSON *body = json_get(operations[route - routes], "requestBody");
    return route->max_raw_body
               ? NULL
               : json_get(json_get(json_get(body, "content"), "application/json"), "schema");
}

static bool matches(const char *pattern, const char *path, char **parameter)
{
    size_t before = strcspn(pattern, "{");
    if (!pattern[before])
        return streq(pattern, path);
    if (strncmp(pattern, path, before) != 0)
        return false;
    size_t size = strcspn(path + before, "/");
    if (!size || !streq(strchr(pattern, '}') + 1, path + before + size))
        return false;
    free(*parameter);
    *parameter = xmemdup(path + before, size);
    return true;
}

int api_find_route(struct api_call *call, const char *method, const char *path, struct buf *allowed,
                   struct error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_description);
    for (size_t i = 0; i < COUNT(routes); i++) {
        if (!operations[i] || !matches(routes[i].path, path, &call->parameter))
            continue;
        if (streq(routes[i].method, streq(method, "HEAD") ? "GET" : method)) {
            call->route = &routes[i];
            return 0;
        }
        buf_printf(allowed, "%s%s", allowed->size ? ", " : "", routes[i].method);
    }
    if (!allowed->size)
        return error_set(err, ERR_NOT_FOUND, "/openapi.json lists them.", "there is no such route");
    call->status = 405;
    return error_set(err, ERR_NOT_FOUND, NULL, "this route takes %s", allowed->data);
}
