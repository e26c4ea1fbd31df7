/* The job itself runs the calls of this kind, since they need its log: see actors/job/tasks.c. */
#include "actors/tools/tool.h"

static const char described[] =
    "{\"description\":\"Hand a piece of work to a subagent. It has a copy of your workspace and a "
    "machine of its own, and sees nothing of your conversation, so say all that it needs. You get "
    "its answer, and its changes are merged into yours. Calls in one reply run side by side.\","
    "\"parameters\":{\"type\":\"object\",\"required\":[\"prompt\"],\"properties\":{"
    "\"prompt\":{\"type\":\"string\",\"minLength\":1},"
    "\"agent\":{\"type\":\"string\"},"
    "\"id\":{\"type\":\"integer\",\"minimum\":1,\"maximum\":2147483647,\"description\":"
    "\"The number of an earlier subagent, to send it a follow-up.\"}}}}";

static void define(const cJSON *settings, cJSON *definition)
{
    cJSON *fixed = json_parse_text(described);
    json_merge(definition, fixed);
    if (json_get(settings, "description"))
        json_set_string(definition, "description", json_string(settings, "description", ""));
    json_set_string(json_get(json_get(json_get(definition, "parameters"), "properties"), "agent"),
                    "description", json_string(settings, "choice", "Leave it out."));
    cJSON_Delete(fixed);
}

/* Claude Code's name for the default subagent. */
static int normalize(cJSON *arguments, const cJSON *settings, struct error *err)
{
    (void)err;
    struct list agents = {0};
    json_strings(json_get(settings, "agents"), &agents);
    if (streq(json_string(arguments, "agent", ""), "general-purpose") &&
        !list_has(&agents, "general-purpose"))
        cJSON_DeleteItemFromObjectCaseSensitive(arguments, "agent");
    list_release(&agents);
    return 0;
}

const struct tool_kind task_tool = {.name = "task",
                                    .subject = "prompt",
                                    .max_bytes = 30000,
                                    .normalize = normalize,
                                    .define = define};
