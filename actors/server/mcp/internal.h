/* What the files of the MCP server share. */
#pragma once
#include "actors/server/mcp/request.h"

#define MCP_TASKS "io.modelcontextprotocol/tasks"

typedef cJSON *mcp_result_maker(const struct mcp_request *request,
                                const struct mcp_outcome *outcome);

/* request.c */
PRINTF(3) void mcp_refuse(struct mcp_request *request, int code, const char *format, ...);
/* Adds the member "extensions" that names the tasks extension. */
void mcp_add_tasks_capability(cJSON *capabilities);

/* tools.c */
cJSON *mcp_tools_list(const char *project_help);
void mcp_tools_read_call(struct mcp_request *request, const cJSON *params);

/* results.c */
mcp_result_maker mcp_job_result, mcp_list_result, mcp_diff_result;
cJSON *mcp_error_result(const struct error *err);
const char *mcp_job_name(const cJSON *job);
/* Sets a member to a line such as "running, 3 turns so far". */
void mcp_set_status_line(cJSON *object, const char *key, const cJSON *job);

/* tasks.c */
mcp_result_maker mcp_task_created;
void mcp_tasks_read(struct mcp_request *request, const char *method, const cJSON *params);
