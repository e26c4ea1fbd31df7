#include "actors/job/calls/open_call.h"

bool open_call_needs_decision(const struct agent_config *agent, const cJSON *tool)
{
    return cJSON_GetArraySize(agent->policy) || json_bool(tool, "asks", false);
}

static enum call_approval approval_of(const cJSON *part, const struct agent_config *agent,
                                      const cJSON *tool)
{
    const char *verdict = json_string(json_get(part, "decision"), "then", NULL);
    if (!verdict)
        return open_call_needs_decision(agent, tool) ? APPROVAL_UNDECIDED : APPROVAL_ALLOWED;
    if (streq(verdict, "allow"))
        return APPROVAL_ALLOWED;
    return streq(verdict, "ask") ? APPROVAL_NEEDS_PERSON : APPROVAL_DENIED;
}

static struct open_call parse(const cJSON *part, const struct agent_config *agent)
{
    struct open_call call = {.part = part,
                             .id = json_string(part, "id", ""),
                             .name = json_string(part, "name", ""),
                             .is_broken = json_get(part, "broken") != NULL};
    if (!call.is_broken)
        call.settings = tool_find(agent->tools, call.name);
    if (call.settings)
        call.kind = tool_kind_of(call.settings);
    call.approval = approval_of(part, agent, call.settings);
    return call;
}

bool open_call_next(struct open_call *call, const struct job_state *state,
                    const struct agent_config *agent)
{
    const cJSON *part = state_open_call(state, call->part);
    if (!part)
        return false;
    *call = parse(part, agent);
    call->number = state_call_number(state, part);
    return true;
}

struct open_call open_call_first(const struct job_state *state, const struct agent_config *agent)
{
    struct open_call call = {0};
    if (!open_call_next(&call, state, agent))
        abort();
    return call;
}

struct open_call open_call_find(const struct job_state *state, const struct agent_config *agent,
                                uint32_t number)
{
    for (struct open_call call = {0}; open_call_next(&call, state, agent);)
        if (call.number == number)
            return call;
    abort(); /* a call gets one result, and only the reply of its tool records that */
}

bool open_call_only_reads(const struct open_call *call)
{
    return call->kind && tool_only_reads(call->settings);
}

bool open_call_is_delegated(const struct open_call *call)
{
    return call->kind && call->kind->plan_subagent;
}

int open_call_arguments(const struct open_call *call, cJSON **arguments, struct error *err)
{
    *arguments = tool_parse_arguments(call->settings, call->part);
    return tool_check_arguments(call->settings, NULL, *arguments, err);
}

static void add_normalized(const struct agent_config *agent, cJSON *part)
{
    struct open_call call = parse(part, agent);
    struct error refusal; /* the tool gives the model the same error */
    cJSON *arguments;
    if (!call.kind)
        return;
    const char *name = json_string(call.settings, "name", "");
    cJSON *given = json_parse_text(json_string(part, "arguments", "{}"));
    if (open_call_arguments(&call, &arguments, &refusal) == 0 &&
        (!streq(name, call.name) || !json_equal(given, arguments))) {
        cJSON *normalized = json_set(part, "normalized", cJSON_CreateObject());
        char *text = json_text(arguments);
        json_set_string(normalized, "name", name);
        json_set_string(normalized, "arguments", text);
        free(text);
    }
    cJSON_Delete(given);
    cJSON_Delete(arguments);
}

void open_call_add_normalized(const struct agent_config *agent, cJSON *reply)
{
    cJSON *part;
    cJSON_ArrayForEach(part, json_get(reply, "parts"))
        if (part_is(part, "call"))
            add_normalized(agent, part);
}
