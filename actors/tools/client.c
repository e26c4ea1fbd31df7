/* client: a tool whose calls are answered by the session that is attached to the job. The job
 * handles those itself (actors/job/calls/client_calls.h), so this kind has no way to run. */
#include "actors/tools/tool.h"

#define RESULT_BYTES 30000

static void define(const cJSON *settings, cJSON *definition)
{
    json_merge(definition, json_get(settings, "definition"));
}

const struct tool_kind client_tool = {
    .name = "client", .max_bytes = RESULT_BYTES, .define = define};
