#include "config/grader_agent.h"

/* What these change stays on the grader's own VM. */
static bool inspects(const cJSON *tool)
{
    static const char *const kinds[] = {"bash", "process", "read", "glob", "grep", "web_fetch"};
    for (size_t i = 0; i < COUNT(kinds); i++)
        if (streq(json_string(tool, "kind", ""), kinds[i]))
            return !streq(json_string(tool, "name", ""), "verdict");
    return false;
}

void grader_agent_adjust(cJSON *resolved)
{
    cJSON *tools = json_get(resolved, "tools");
    for (cJSON *tool = tools->child, *next; tool; tool = next) {
        next = tool->next;
        if (!inspects(tool))
            cJSON_Delete(cJSON_DetachItemViaPointer(tools, tool));
    }
    cJSON *verdict = json_push(tools);
    json_set_string(verdict, "name", "verdict");
    json_set_string(verdict, "kind", "verdict");
    json_set_bool(resolved, "memory", false);
    json_set_string(resolved, "prompt", "");
}
