#include "actors/job/calls/client_calls.h"

#include "actors/job/calls/results.h"
#include "actors/job/internal.h"
#include "actors/job/plan_mode.h"
#include "base/schema.h"
#include "store/job/settings.h"

enum client_call_kind { CALL_QUESTION, CALL_PLAN, CALL_CLIENT_TOOL };

static const struct {
    const char *name;       /* the "kind" of the job's "approval" */
    const char *waits_for;  /* the reason of the parked job */
    const char *unattended; /* the result if nobody is attached */
} kinds[] = {
    [CALL_QUESTION] = {"question", "waits for an answer to a question",
                       "Nobody is there to answer. Choose what is most sensible, continue, and say "
                       "in your final reply what you chose."},
    [CALL_PLAN] = {"plan", "waits for its plan to be accepted",
                   "Nobody is there to accept the plan, so plan mode stays on. Finish now, with "
                   "the plan as your final reply."},
    [CALL_CLIENT_TOOL] = {"client_tool", "waits for the result of a client's tool",
                          "The user's program that has this tool is not connected any more."},
};

/* Such a tool is part of the agent's definition, so it needs no attached session. */
static bool is_defined(const cJSON *tool)
{
    return json_bool(tool, "is_defined", false);
}

static bool is_session_tool(const cJSON *tool)
{
    return tool_kind_of(tool) == &client_tool && !is_defined(tool);
}

static bool has_tool_named(const cJSON *tools, const char *name)
{
    const cJSON *tool;
    cJSON_ArrayForEach(tool, tools)
        if (streq(json_string(tool, "name", ""), name))
            return true;
    return false;
}

void client_calls_load_tools(struct job *job)
{
    cJSON *tools = job->agent.tools;
    const cJSON *definition;
    if (!tools)
        return;
    for (cJSON *tool = tools->child, *next; tool; tool = next) {
        next = tool->next;
        if (is_session_tool(tool))
            cJSON_Delete(cJSON_DetachItemViaPointer(tools, tool));
    }
    cJSON_ArrayForEach(definition, settings_tools(&job->state.spec)) {
        const char *name = json_string(definition, "name", "");
        if (has_tool_named(tools, name))
            continue;
        cJSON *tool = json_push(tools);
        json_set_string(tool, "name", name);
        json_set_string(tool, "kind", client_tool.name);
        json_set(tool, "definition", cJSON_Duplicate(definition, true));
    }
}

void client_calls_change_settings(struct job *job, const char *text)
{
    cJSON *change = json_parse_text(text);
    const cJSON *tools = settings_tools(&job->state.spec);
    if (!cJSON_IsObject(change)) {
        log_warn("ignored a malformed change of settings");
        cJSON_Delete(change);
        return;
    }
    /* A session sends its tools with each message, and they can be long. */
    if (tools && json_get(change, "tools") && json_equal(tools, json_get(change, "tools")))
        cJSON_DeleteItemFromObjectCaseSensitive(change, "tools");
    job_record(job, EVENT_SETTINGS, change);
    client_calls_load_tools(job);
}

bool client_calls_list_tools(struct job *job)
{
    const cJSON *tool;
    if (!job->state.has_unlisted_tools)
        return false;
    /* The tools of an MCP server join the agent late, and win over a client's of the same name. */
    client_calls_load_tools(job);
    cJSON *event = cJSON_CreateObject(), *listed = json_set(event, "listed", cJSON_CreateArray());
    cJSON_ArrayForEach(tool, job->agent.tools)
        if (is_session_tool(tool))
            cJSON_AddItemToArray(listed, cJSON_CreateString(json_string(tool, "name", "")));
    job_record(job, EVENT_SETTINGS, event);
    return true;
}

static enum client_call_kind kind_of(const struct open_call *call)
{
    const char *name = json_string(call->settings, "name", call->name);
    if (is_defined(call->settings))
        return CALL_CLIENT_TOOL;
    if (streq(name, ASK_TOOL))
        return CALL_QUESTION;
    return streq(name, PROPOSE_PLAN_TOOL) ? CALL_PLAN : CALL_CLIENT_TOOL;
}

/* A client checks the arguments of its own tools. */
static int check_call(const struct job *job, const struct open_call *call, struct error *err)
{
    enum client_call_kind kind = kind_of(call);
    if (kind == CALL_PLAN && !plan_mode_is_on(job))
        return error_set(err, ERR_USAGE, "Go ahead with the work.", "plan mode is off");
    if (kind == CALL_CLIENT_TOOL)
        return plan_mode_is_on(job) ? plan_mode_refuse(err) : 0;
    cJSON *arguments = json_parse_text(json_string(call->part, "arguments", "{}"));
    const cJSON *schema = json_get(json_get(call->settings, "definition"), "parameters");
    int result = schema_check_arguments(schema, arguments, err);
    if (result < 0)
        error_context(err, "wrong arguments");
    cJSON_Delete(arguments);
    return result;
}

static void record_question(struct job *job, const struct open_call *call)
{
    struct error err;
    tool_calls_announce(job, call);
    if (check_call(job, call, &err) < 0) {
        results_record_error(job, call, &err, NULL);
        return;
    }
    cJSON *decision = cJSON_CreateObject();
    json_set_string(decision, "call", call->id);
    json_set_string(decision, "then", "ask");
    json_set_string(decision, "kind", kinds[kind_of(call)].name);
    job_record(job, EVENT_DECISION, decision);
}

static void describe_answer(struct buf *text, enum client_call_kind kind, bool approved,
                            const char *said)
{
    switch (kind) {
    case CALL_QUESTION:
        buf_puts(text, approved && *said ? "The user's answer: "
                                         : "The user gave no answer. Use your own judgement. ");
        break;
    case CALL_PLAN:
        buf_puts(text, approved ? "The user accepted the plan. Carry it out. "
                                : "The user did not accept the plan, so plan mode stays on. ");
        if (*said)
            buf_puts(text, "They said: ");
        else if (!approved)
            buf_puts(text, "Finish your reply now, and they will tell you what to change.");
        break;
    case CALL_CLIENT_TOOL:
        buf_puts(text, approved ? "" : "Error: ");
        break;
    }
    buf_puts(text, said);
    buf_trim(text);
}

static void record_answer(struct job *job, const struct open_call *call, const cJSON *answer)
{
    struct buf text = {0};
    enum client_call_kind kind = kind_of(call);
    bool approved = json_bool(answer, "approved", false);
    describe_answer(&text, kind, approved, json_string(answer, "reason", ""));
    results_record_text(job, call, &text, json_get(answer, "images"),
                        kind == CALL_CLIENT_TOOL && !approved);
    if (kind == CALL_PLAN && approved)
        plan_mode_end(job);
    buf_release(&text);
}

static void record_unattended(struct job *job, const struct open_call *call)
{
    struct buf text = {0};
    enum client_call_kind kind = kind_of(call);
    buf_puts(&text, kinds[kind].unattended);
    if (kind == CALL_CLIENT_TOOL)
        buf_puts(&text, " " TOOL_OUTCOME_UNKNOWN);
    results_record_text(job, call, &text, NULL, kind == CALL_CLIENT_TOOL);
    buf_release(&text);
}

bool client_calls_ask(struct job *job, const struct open_call *call)
{
    /* The policy is about what a job does, and asking the user does nothing. */
    if (call->kind != &client_tool ||
        (kind_of(call) == CALL_CLIENT_TOOL && call->approval != APPROVAL_ALLOWED))
        return false;
    record_question(job, call);
    return true;
}

bool client_calls_was_asked(const struct open_call *call)
{
    return json_get(json_get(call->part, "decision"), "kind") != NULL;
}

void client_calls_step_asked(struct job *job, const struct open_call *asked)
{
    const cJSON *decision = json_get(asked->part, "decision");
    /* Another session may have attached since, without this tool. */
    bool can_answer =
        asked->kind && (is_defined(asked->settings) || settings_attached(&job->state.spec));
    struct open_call call = *asked;
    call.kind = &client_tool;
    if (json_get(decision, "approved"))
        record_answer(job, &call, decision);
    else if (!can_answer)
        record_unattended(job, &call);
    else if (!defined_agent_ask_ahead(job))
        job_end(job, JOB_PARKED, kinds[kind_of(&call)].waits_for);
}

bool client_calls_close(struct job *job, const struct open_call *asked)
{
    const cJSON *decision = json_get(asked->part, "decision");
    if (!streq(json_string(decision, "kind", NULL), kinds[CALL_CLIENT_TOOL].name))
        return false;
    struct open_call call = *asked;
    call.kind = &client_tool;
    if (json_get(decision, "approved"))
        record_answer(job, &call, decision);
    else
        results_record_error(job, &call,
                             &(struct error){.cause = "the job ended during this call",
                                             .remedy = TOOL_OUTCOME_UNKNOWN},
                             NULL);
    return true;
}
