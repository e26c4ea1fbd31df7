/* Gets the answer that a job waits for. A policy's approval and a plan are permission requests. A
 * question is a form if the editor has those, else a permission request with its options, and else
 * the user's next prompt. A call to one of the editor's tools is run here. */
#include "actors/tools/tool.h"
#include "cli/acp/internal.h"

#define PERMISSION_METHOD "session/request_permission"

cJSON *permission_new(cJSON *call)
{
    cJSON *params = cJSON_CreateObject();
    json_set(params, "toolCall", call);
    json_set(params, "options", cJSON_CreateArray());
    return params;
}

void permission_add_option(cJSON *params, const char *id, const char *kind, const char *name)
{
    cJSON *option = json_push(json_get(params, "options"));
    json_set_string(option, "optionId", id);
    json_set_string(option, "kind", kind);
    json_set_string(option, "name", name);
}

const char *permission_choice(const cJSON *result)
{
    const cJSON *outcome = json_get(result, "outcome");
    return streq(json_string(outcome, "outcome", ""), "selected")
               ? json_string(outcome, "optionId", "")
               : "";
}

bool permission_is_cancelled(const cJSON *result)
{
    return streq(json_string(json_get(result, "outcome"), "outcome", ""), "cancelled");
}

static void close_own_call(struct thread *thread, const char *status)
{
    struct approval *approval = &thread->approval;
    if (approval->has_own_call)
        update_send(thread, update_new_call("tool_call_update", approval->call, status));
    approval->has_own_call = false;
}

void approvals_forget(struct thread *thread)
{
    struct approval *approval = &thread->approval;
    turn_withdraw_question(thread);
    editor_tools_cancel(thread->tools);
    close_own_call(thread, "failed");
    cJSON_Delete(approval->arguments);
    free(approval->id);
    free(approval->call);
    *approval = (struct approval){0};
}

/* Somebody else may have answered first, so this is an error only if the job still waits. */
static void on_answered(void *context, const cJSON *reply, const struct error *err)
{
    (void)reply;
    struct thread *thread = context;
    if (err)
        thread->approval.error = *err;
}

/* `reason` may be NULL. */
static void answer(void *context, bool approves, const char *reason)
{
    struct thread *thread = context;
    cJSON *params = cJSON_CreateObject();
    json_set_string(params, "id", thread->approval.id);
    if (reason)
        json_set_string(params, "reason", reason);
    thread->approval.awaits_message = false;
    close_own_call(thread, approves ? "completed" : "failed");
    session_call(thread->session, approves ? OP_APPROVE : OP_DENY, params, on_answered, thread);
}

void approvals_answer_with(struct thread *thread, cJSON *message)
{
    char *text = xstrdup(json_string(message, "text", ""));
    /* An answer is only text, so images go ahead of it as a message. */
    if (json_get(message, "images")) {
        json_set_string(message, "text", "These images belong to my answer.");
        list_add(&thread->chunks.own_messages, json_string(message, "text", ""));
        session_call(thread->session, OP_SEND, message, turn_on_called, thread);
    } else {
        cJSON_Delete(message);
    }
    answer(thread, true, text);
    free(text);
}

static void on_permission(void *context, const cJSON *result, const cJSON *error)
{
    (void)error;
    struct thread *thread = context;
    if (permission_is_cancelled(result))
        turn_cancel(thread);
    else
        answer(thread, streq(permission_choice(result), "allow"), NULL);
}

static cJSON *new_permission(const struct thread *thread, const char *tool)
{
    cJSON *call = update_new_call(NULL, thread->approval.call, "pending");
    describe_call(thread, call, tool, thread->approval.arguments);
    return permission_new(call);
}

/* The title may be cut short, and the user must see all that would run. */
static void add_whole_call(cJSON *call, const cJSON *arguments)
{
    struct buf text = {0};
    const char *command = json_string(arguments, "command", NULL);
    if (command && cJSON_GetArraySize(arguments) == 1)
        buf_puts(&text, command);
    else if (arguments)
        json_print_pretty(&text, arguments);
    content_add_code(call, buf_text(&text));
    buf_release(&text);
}

static void ask_for_policy(struct thread *thread, const cJSON *asked)
{
    cJSON *params = new_permission(thread, json_string(asked, "tool", ""));
    cJSON *call = json_get(params, "toolCall");
    if (!json_get(call, "content") || streq(json_string(asked, "tool", ""), "apply_patch"))
        add_whole_call(call, thread->approval.arguments);
    if (json_get(asked, "reason"))
        content_add_markdown(call, json_string(asked, "reason", ""));
    permission_add_option(params, "allow", "allow_once", "Allow");
    permission_add_option(params, "reject", "reject_once", "Reject");
    turn_ask(thread, PERMISSION_METHOD, params, on_permission);
}

static void ask_for_plan(struct thread *thread)
{
    cJSON *params = new_permission(thread, "propose_plan");
    permission_add_option(params, "allow", "allow_once", "Accept the plan");
    permission_add_option(params, "reject", "reject_once", "Keep planning");
    turn_ask(thread, PERMISSION_METHOD, params, on_permission);
}

static char *question_text(const cJSON *arguments)
{
    struct buf text = {0};
    const cJSON *option;
    buf_printf(&text, "%s\n", json_string(arguments, "question", ""));
    cJSON_ArrayForEach(option, json_get(arguments, "options"))
        buf_printf(&text, "\n- %s", or_empty(cJSON_GetStringValue(option)));
    buf_trim(&text);
    return buf_detach(&text);
}

static void ask_in_conversation(struct thread *thread)
{
    char *text = question_text(thread->approval.arguments);
    update_notice(thread, "%s", text);
    thread->approval.awaits_message = true;
    turn_finish(thread, NULL);
    free(text);
}

static void on_option_chosen(void *context, const cJSON *result, const cJSON *error)
{
    (void)error;
    struct thread *thread = context;
    const cJSON *option;
    uint64_t number = 0;
    cJSON_ArrayForEach(option, json_get(thread->approval.arguments, "options"))
        if (streq(number_key(++number).text, permission_choice(result)))
            break;
    if (permission_is_cancelled(result))
        turn_cancel(thread);
    else if (option)
        answer(thread, true, cJSON_GetStringValue(option));
    else
        ask_in_conversation(thread);
}

static void ask_with_options(struct thread *thread)
{
    const cJSON *arguments = thread->approval.arguments, *option;
    cJSON *params = new_permission(thread, "ask");
    uint64_t number = 0;
    content_add_markdown(json_get(params, "toolCall"), json_string(arguments, "question", ""));
    cJSON_ArrayForEach(option, json_get(arguments, "options"))
        permission_add_option(params, number_key(++number).text, "allow_once",
                              or_empty(cJSON_GetStringValue(option)));
    permission_add_option(params, "other", "reject_once", "Type another answer");
    turn_ask(thread, PERMISSION_METHOD, params, on_option_chosen);
}

static void on_form(void *context, const cJSON *result, const cJSON *error)
{
    struct thread *thread = context;
    const cJSON *content = json_get(result, "content");
    const char *typed = json_string(content, "answer", "");
    const char *text = *typed ? typed : json_string(content, "choice", "");
    bool is_given = *text && streq(json_string(result, "action", ""), "accept");
    if (error)
        ask_in_conversation(thread);
    else
        answer(thread, is_given, is_given ? text : NULL);
}

static cJSON *add_field(cJSON *fields, const char *name, const char *title)
{
    cJSON *field = json_set(fields, name, cJSON_CreateObject());
    json_set_string(field, "type", "string");
    json_set_string(field, "title", title);
    return field;
}

static void ask_with_form(struct thread *thread, const cJSON *options)
{
    cJSON *params = cJSON_CreateObject();
    json_set_string(params, "mode", "form");
    json_set_string(params, "toolCallId", thread->approval.call);
    json_set_string(params, "message", json_string(thread->approval.arguments, "question", ""));
    cJSON *schema = json_set(params, "requestedSchema", cJSON_CreateObject());
    json_set_string(schema, "type", "object");
    cJSON *fields = json_set(schema, "properties", cJSON_CreateObject());
    if (options)
        json_set(add_field(fields, "choice", "Answer"), "enum", cJSON_Duplicate(options, true));
    add_field(fields, "answer", options ? "Or another answer" : "Answer");
    turn_ask(thread, "elicitation/create", params, on_form);
}

static void ask_question(struct thread *thread)
{
    const cJSON *options = json_get(thread->approval.arguments, "options");
    if (!cJSON_GetArraySize(options))
        options = NULL;
    if (thread->acp->has_forms)
        ask_with_form(thread, options);
    else if (options)
        ask_with_options(thread);
    else
        ask_in_conversation(thread);
}

/* An earlier session may have started the call, so it is never run again. */
static void run_editor_tool(struct thread *thread, const char *tool)
{
    struct shown_call *call = calls_find(thread, thread->approval.call);
    if (!call || !call->was_asked_of_us) {
        answer(thread, false,
               "The editor was disconnected during this call. " TOOL_OUTCOME_UNKNOWN);
        return;
    }
    call->was_asked_of_us = false;
    calls_start(thread, call->id);
    editor_tools_call(thread->tools, tool, thread->approval.arguments, answer);
}

/* A subagent's call is not among the job's own, so it is shown just for its approval. */
static void take_approval(struct thread *thread, const cJSON *asked)
{
    struct approval *approval = &thread->approval;
    const char *tool = json_string(asked, "tool", "");
    approvals_forget(thread);
    approval->id = xstrdup(json_string(asked, "id", ""));
    approval->arguments = json_parse_text(json_string(asked, "arguments", "{}"));
    const struct shown_call *first = thread->call_count ? thread->calls : NULL;
    approval->has_own_call = !first || !streq(first->tool, tool);
    approval->call =
        approval->has_own_call ? xformat("approval-%s", approval->id) : xstrdup(first->id);
    if (!approval->has_own_call)
        return;
    cJSON *update = update_new_call("tool_call", approval->call, "pending");
    describe_call(thread, update, tool, approval->arguments);
    update_send(thread, update);
}

static void give_up(struct thread *thread, const struct error *why)
{
    struct error err = *why;
    approvals_forget(thread);
    turn_finish(thread, &err);
}

void approvals_ask(struct thread *thread, const cJSON *asked)
{
    const struct approval *approval = &thread->approval;
    const char *kind = json_string(asked, "kind", NULL);
    bool is_same = streq(json_string(asked, "id", ""), approval->id);
    if (kind && !session_is_attached(thread->session)) {
        give_up(thread, &(struct error){ERR_CONFLICT, "another client has attached to the job",
                                        "Answer it there, or load the session again."});
        return;
    }
    if (is_same && approval->error.kind) {
        give_up(thread, &approval->error);
        return;
    }
    if (is_same &&
        (thread->question || approval->awaits_message || editor_tools_is_calling(thread->tools)))
        return;
    take_approval(thread, asked);
    if (streq(kind, "client_tool"))
        run_editor_tool(thread, json_string(asked, "tool", ""));
    else if (streq(kind, "question"))
        ask_question(thread);
    else if (streq(kind, "plan"))
        ask_for_plan(thread);
    else
        ask_for_policy(thread, asked);
}
