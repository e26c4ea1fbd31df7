/* A tool is an entry in tools.json and a row here. None of them answers an approval: that is for a
 * person, and the caller is a model. */
#include <pthread.h>

#include "actors/server/mcp/internal.h"
#include "base/embed.h"
#include "base/schema.h"

/* Common clients give up on a call after 60 s. */
#define DEFAULT_WAIT_S 45
#define CANCEL_WAIT_S 30

EMBED(embedded_mcp_tools, "actors/server/mcp/tools.json");

static void read_new_work(struct mcp_request *request, const cJSON *arguments)
{
    json_merge(request->params, arguments);
    cJSON_DeleteItemFromObjectCaseSensitive(request->params, "id");
    if (request->has_tasks)
        request->make_result = mcp_task_created;
}

static void read_wait(struct mcp_request *request, const cJSON *arguments)
{
    request->is_wait_task = request->has_tasks && !json_get(arguments, "timeout_s");
    if (request->is_wait_task)
        request->make_result = mcp_task_created;
    else
        request->wait_s = json_number(arguments, "timeout_s", DEFAULT_WAIT_S);
}

static void read_diff(struct mcp_request *request, const cJSON *arguments)
{
    request->offset = (size_t)json_count(arguments, "offset", 0);
}

static void read_cancel(struct mcp_request *request, const cJSON *arguments)
{
    (void)arguments;
    request->wait_s = CANCEL_WAIT_S;
}

static const struct tool {
    const char *name;
    enum operation operation;
    void (*read)(struct mcp_request *request, const cJSON *arguments); /* may be NULL */
    mcp_result_maker *make_result;
} tools[] = {
    {"start_job", OP_SUBMIT, read_new_work, mcp_job_result},
    {"wait_job", OP_GET_JOB, read_wait, mcp_job_result},
    {"send_message", OP_SEND, read_new_work, mcp_job_result},
    {"get_diff", OP_GET_PATCH, read_diff, mcp_diff_result},
    {"list_jobs", OP_LIST_JOBS, NULL, mcp_list_result},
    {"cancel_job", OP_CANCEL, read_cancel, mcp_job_result},
};

static cJSON *described;

static void read_descriptions(void)
{
    described = json_parse_text(embedded_mcp_tools);
}

static const cJSON *descriptions(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_descriptions);
    return described;
}

static cJSON *schema_of(const cJSON *list, const char *name)
{
    const cJSON *tool;
    cJSON_ArrayForEach(tool, list)
        if (streq(json_string(tool, "name", ""), name))
            return json_get(tool, "inputSchema");
    return NULL;
}

cJSON *mcp_tools_list(const char *project_help)
{
    cJSON *result = cJSON_CreateObject();
    cJSON *list = json_set(result, "tools", cJSON_Duplicate(descriptions(), true));
    cJSON *project = json_get(json_get(schema_of(list, "start_job"), "properties"), "project");
    json_set_string(project, "description", project_help);
    return result;
}

static int check_arguments(const struct tool *tool, const cJSON *arguments, struct error *err)
{
    const cJSON *value;
    cJSON_ArrayForEach(value, arguments)
        if (cJSON_IsString(value) && json_has_nul(value->valuestring))
            return error_set(err, ERR_USAGE, "Leave it out.", "\"%.100s\" has a NUL character",
                             value->string);
    return schema_check(schema_of(descriptions(), tool->name), arguments, err);
}

static const struct tool *find_tool(const char *name)
{
    for (size_t i = 0; i < COUNT(tools); i++)
        if (streq(tools[i].name, name))
            return &tools[i];
    return NULL;
}

void mcp_tools_read_call(struct mcp_request *request, const cJSON *params)
{
    static const cJSON none = {.type = cJSON_Object};
    const char *name = json_string(params, "name", "");
    const struct tool *tool = find_tool(name);
    const cJSON *arguments = json_get(params, "arguments") ? json_get(params, "arguments") : &none;
    struct error err;
    request->is_tool = true;
    if (!tool) {
        mcp_refuse(request, JSONRPC_INVALID_PARAMS,
                   "There is no tool \"%.100s\". tools/list has their names.", name);
    } else if (!cJSON_IsObject(arguments)) {
        mcp_refuse(request, JSONRPC_INVALID_PARAMS, "The \"arguments\" must be an object.");
    } else if (check_arguments(tool, arguments, &err) < 0) {
        request->response = mcp_request_fail(request, &err);
    } else {
        request->operation = tool->operation;
        request->make_result = tool->make_result;
        request->job = xstrdup(json_string(arguments, "id", NULL));
        if (tool->read)
            tool->read(request, arguments);
    }
}
