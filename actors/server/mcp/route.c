/* POST /mcp, the Streamable HTTP transport. It has no sessions, so any server of a cluster can take
 * any request. A response is plain JSON, unless it has to wait for a job: then it is an event
 * stream with progress notifications, and holds no worker meanwhile. */
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "actors/server/api.h"
#include "actors/server/mcp/request.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/plain_http.h"
#include "store/permissions.h"

#define MAX_NAMED_PROJECTS 100

static const char *header(const struct api_call *call, const char *name)
{
    return map_get(&call->headers, name);
}

/* After DNS rebinding, a page's Origin agrees with the Host. But its certificate would not. */
static bool has_own_origin(const struct api_call *call)
{
    const char *origin = header(call, "origin"), *host = header(call, "host");
    if (!origin)
        return true;
    if (!host || (!starts_with(origin, "https://") && !plain_http_is_local(origin)))
        return false;
    const char *authority = strstr(origin, "://");
    return authority && strcasecmp(authority + strlen("://"), host) == 0;
}

static bool header_says(const struct api_call *call, const char *name, const char *wanted)
{
    const char *given = header(call, name), *prefix = "=?base64?";
    if (!given || !starts_with(given, prefix) || !ends_with(given + strlen(prefix), "?="))
        return streq(given, wanted);
    struct buf decoded = {0};
    bool is_same =
        base64_decode(&decoded, given + strlen(prefix), strlen(given) - strlen(prefix) - 2) &&
        decoded.size == strlen(wanted) && streq(buf_text(&decoded), wanted);
    buf_release(&decoded);
    return is_same;
}

/* A gateway may decide by the headers, so they must say what the body does. Returns the name of one
 * that does not, or NULL. */
static const char *find_wrong_header(const struct api_call *call, const cJSON *message)
{
    const cJSON *params = json_get(message, "params");
    const char *method = json_string(message, "method", "");
    const char *name = json_string(params, starts_with(method, "tasks/") ? "taskId" : "name", NULL);
    if (!streq(header(call, "mcp-protocol-version"), mcp_version_of(params)))
        return "MCP-Protocol-Version";
    if (!streq(header(call, "mcp-method"), method))
        return "Mcp-Method";
    bool needs_name = streq(method, "tools/call") || header(call, "mcp-name");
    return name && needs_name && !header_says(call, "mcp-name", name) ? "Mcp-Name" : NULL;
}

static cJSON *refuse_headers(const struct api_call *call, const cJSON *message)
{
    const cJSON *id = json_get(message, "id");
    const char *version = header(call, "mcp-protocol-version");
    if (streq(json_string(message, "method", ""), "initialize"))
        return NULL;
    if (!mcp_version_of(json_get(message, "params"))) {
        if (!version || mcp_version_has_handshake(version))
            return NULL;
        cJSON *refusal = mcp_version_refusal(id, version);
        return refusal ? refusal
                       : jsonrpc_error(id, JSONRPC_INVALID_PARAMS,
                                       "This protocol version needs \"_meta\" in each request.");
    }
    const char *wrong = find_wrong_header(call, message);
    if (!wrong)
        return NULL;
    char *text = xformat("The header %s is missing, or differs from the body.", wrong);
    cJSON *refusal = jsonrpc_error(id, MCP_HEADER_MISMATCH, text);
    free(text);
    return refusal;
}

static void read_request(struct mcp_request *request, const cJSON *message,
                         const struct list *projects)
{
    struct buf help = {0};
    buf_puts(&help, "The name of one of the server's projects: ");
    list_join(&help, projects, MAX_NAMED_PROJECTS);
    buf_puts(&help, projects->count ? "." : "it offers you none.");
    mcp_request_read(request, json_get(message, "id"), json_string(message, "method", ""),
                     json_get(message, "params"), help.data);
    if (request->operation == OP_SUBMIT && projects->count == 1 &&
        !json_get(request->params, "project"))
        json_set_string(request->params, "project", projects->items[0]);
    buf_release(&help);
}

static void set_name(cJSON *job, const char *user)
{
    const char *owner = json_string(job, "owner", user), *id = json_string(job, "id", "");
    char *name = streq(owner, user) ? xstrdup(id) : xformat("%s/%s", owner, id);
    json_set_string(job, "name", name);
    free(name);
}

static int read_page(const struct service_call *service, size_t offset, struct mcp_outcome *outcome,
                     struct error *err)
{
    struct stat status;
    ssize_t size = pread(service->file, buf_reserve(&outcome->page, MCP_PATCH_PAGE), MCP_PATCH_PAGE,
                         (off_t)offset);
    if (size < 0 || fstat(service->file, &status) < 0)
        return error_errno(err, "cannot read the job's patch");
    buf_resize(&outcome->page, (size_t)size);
    outcome->patch_size = (size_t)status.st_size;
    return 0;
}

static int run_operation(struct service_call *service, const struct mcp_request *request,
                         struct mcp_outcome *outcome, struct error *err)
{
    service->operation = request->operation;
    service->params = cJSON_Duplicate(request->params, true);
    string_set(&service->job_name, request->job);
    if (service_run(service, err) < 0)
        return -1;
    cJSON *job, *reply = service->file ? service->job : service->reply;
    outcome->reply = reply;
    set_name(reply, service->caller.user);
    cJSON_ArrayForEach(job, json_get(reply, "jobs"))
        set_name(job, service->caller.user);
    return service->file ? read_page(service, request->offset, outcome, err) : 0;
}

/* Returns NULL if the job is active and `may_wait` is set. Its reply is then in `service`. */
static cJSON *respond(struct service_call *service, const struct mcp_request *request,
                      bool may_wait)
{
    struct mcp_outcome outcome = {0};
    struct error err;
    cJSON *response = NULL;
    if (run_operation(service, request, &outcome, &err) < 0) {
        log_failure(err.kind == ERR_FAILED ? LOG_ERROR : LOG_DEBUG, &err, "an MCP request failed");
        response = mcp_request_fail(request, &err);
    } else if (!may_wait || !job_status_is_active(job_status_get(outcome.reply))) {
        response = mcp_request_succeed(request, &outcome);
    }
    buf_release(&outcome.page);
    return response;
}

/* Takes ownership of the message, which may be NULL. */
static void print_message(struct buf *out, cJSON *message)
{
    if (!message)
        return;
    buf_puts(out, "event: message\ndata: ");
    json_print(out, message);
    buf_puts(out, "\n\n");
    cJSON_Delete(message);
}

static bool report_wait(const cJSON *wait, struct service_call *service, bool is_active,
                        struct buf *out)
{
    struct mcp_request request;
    double waited_s = clock_steady() - json_number(wait, "since", 0);
    read_request(&request, json_get(wait, "message"), &(struct list){0});
    request.operation = OP_GET_JOB;
    cJSON *response = respond(service, &request, is_active && waited_s < request.wait_s);
    bool is_over = response != NULL;
    print_message(out,
                  is_over ? response : mcp_request_progress(&request, service->reply, waited_s));
    mcp_request_release(&request);
    return is_over;
}

static void start_waiting(struct api_call *call, const cJSON *message)
{
    call->response_kind = API_EVENTS;
    call->report = report_wait;
    call->report_state = cJSON_CreateObject();
    json_set(call->report_state, "message", cJSON_Duplicate(message, true));
    json_set_number(call->report_state, "since", clock_steady());
    json_set_number(call->service.params, "after", json_number(call->service.job, "seq", 0));
}

static unsigned status_of(const struct mcp_request *request)
{
    double code = json_number(json_get(request->response, "error"), "code", 0);
    if (request->is_modern && code == JSONRPC_METHOD_NOT_FOUND)
        return 404;
    return request->is_malformed ? 400 : 200;
}

/* Returns the response, or NULL if a stream will have it. */
static cJSON *serve_request(struct api_call *call, const cJSON *message)
{
    struct service_call *service = &call->service;
    struct mcp_request request;
    struct list projects = {0};
    permissions_list(service->config, &service->caller, "projects", &projects);
    read_request(&request, message, &projects);
    call->status = status_of(&request);
    cJSON *response = request.response ? cJSON_Duplicate(request.response, true)
                                       : respond(service, &request, request.wait_s > 0);
    if (!response)
        start_waiting(call, message);
    service->created = false; /* which would make the status 201 */
    mcp_request_release(&request);
    list_release(&projects);
    return response;
}

static cJSON *serve_message(struct api_call *call, const cJSON *message)
{
    cJSON *refusal = NULL;
    call->status = 400;
    if (!jsonrpc_is_response(message) && !jsonrpc_check(message, &refusal))
        return refusal ? refusal
                       : jsonrpc_error(NULL, JSONRPC_INVALID_PARAMS, "The params are not valid.");
    if (jsonrpc_is_response(message) || !json_get(message, "id")) {
        call->status = 202;
        call->type = "application/json"; /* with no bytes, so that there is no body */
        return NULL;
    }
    refusal = refuse_headers(call, message);
    return refusal ? refusal : serve_request(call, message);
}

int api_serve_mcp(struct api_call *call, struct error *err)
{
    struct service_call *service = &call->service;
    cJSON *message = NULL, *response;
    if (!has_own_origin(call)) {
        call->status = 403;
        response = jsonrpc_error(NULL, JSONRPC_INVALID_REQUEST,
                                 "A web page of this Origin may not use /mcp.");
    } else if (api_check_shape(&service->data, err) < 0) {
        call->status = 400;
        response = jsonrpc_error(NULL, JSONRPC_INVALID_REQUEST, err->cause);
    } else {
        message = json_parse(buf_text(&service->data), service->data.size);
        response = serve_message(call, message);
    }
    cJSON_Delete(service->reply);
    service->reply = response;
    cJSON_Delete(message);
    return 0;
}
