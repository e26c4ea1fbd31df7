/* The tasks extension. A task is a view of a job, so nothing is stored for it: it is "working"
 * until the job stops. Its id is the job's name. A task of wait_job has a prefix before that,
 * because cancelling a wait must not cancel the job. */
#include "actors/server/mcp/internal.h"
#include "base/clock.h"
#include "store/job_status.h"

#define WAIT_PREFIX "wait:"
#define POLL_INTERVAL_MS 1000

static void set_time(cJSON *task, const char *key, double seconds)
{
    char text[32] = "";
    struct tm parts;
    if (gmtime_r(&(time_t){(time_t)seconds}, &parts))
        strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", &parts);
    json_set_string(task, key, text);
}

static cJSON *new_task(const struct mcp_request *request, const cJSON *job)
{
    cJSON *task = cJSON_CreateObject();
    char *id = xformat("%s%s", request->is_wait_task ? WAIT_PREFIX : "", mcp_job_name(job));
    json_set_string(task, "taskId", id);
    json_set_string(task, "status", "working");
    mcp_set_status_line(task, "statusMessage", job);
    set_time(task, "createdAt", (double)json_count(job, "created", (int64_t)clock_wall()));
    set_time(task, "lastUpdatedAt", clock_wall());
    json_set(task, "ttlMs", NULL);
    json_set_number(task, "pollIntervalMs", POLL_INTERVAL_MS);
    free(id);
    return task;
}

cJSON *mcp_task_created(const struct mcp_request *request, const struct mcp_outcome *outcome)
{
    if (request->is_wait_task && !job_status_is_active(job_status_get(outcome->reply)))
        return mcp_job_result(request, outcome);
    cJSON *task = new_task(request, outcome->reply);
    json_set_string(task, "resultType", "task");
    return task;
}

/* A job that waits for an approval completes its task, so that the model can tell the user. */
static cJSON *current_task(const struct mcp_request *request, const struct mcp_outcome *outcome)
{
    enum job_status status = job_status_get(outcome->reply);
    cJSON *task = new_task(request, outcome->reply);
    if (status == JOB_CANCELLED && !request->is_wait_task) {
        json_set_string(task, "status", "cancelled");
    } else if (!job_status_is_active(status)) {
        json_set_string(task, "status", "completed");
        json_set_string(json_set(task, "result", mcp_job_result(request, outcome)), "resultType",
                        "complete");
    }
    return task;
}

static cJSON *acknowledge(const struct mcp_request *request, const struct mcp_outcome *outcome)
{
    (void)request;
    (void)outcome;
    return cJSON_CreateObject();
}

static void require_extension(struct mcp_request *request)
{
    mcp_refuse(request, MCP_MISSING_CAPABILITY, "The request must declare " MCP_TASKS ".");
    cJSON *data = json_set(json_get(request->response, "error"), "data", cJSON_CreateObject());
    mcp_add_tasks_capability(json_set(data, "requiredCapabilities", cJSON_CreateObject()));
    request->is_malformed = true;
}

/* No task asks for input, so tasks/update has nothing to change. */
void mcp_tasks_read(struct mcp_request *request, const char *method, const cJSON *params)
{
    const char *id = json_string(params, "taskId", "");
    request->is_wait_task = starts_with(id, WAIT_PREFIX);
    if (request->is_wait_task)
        id += strlen(WAIT_PREFIX);
    if (!request->has_tasks) {
        require_extension(request);
    } else if (!*id || json_has_nul(id)) {
        mcp_refuse(request, JSONRPC_INVALID_PARAMS, "The request needs a \"taskId\".");
    } else {
        bool cancels = streq(method, "tasks/cancel") && !request->is_wait_task;
        request->job = xstrdup(id);
        request->operation = cancels ? OP_CANCEL : OP_GET_JOB;
        request->make_result = streq(method, "tasks/get") ? current_task : acknowledge;
    }
}
