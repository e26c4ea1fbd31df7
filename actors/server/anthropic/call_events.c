/* The events of tool calls. A call is announced as soon as its permission is known, and never
 * before the job would accept an answer to it. */
#include "actors/server/anthropic/events.h"
#include "actors/service/objects/sessions.h"
#include "config/roster.h"
#include "store/job/conversation.h"

static const struct call_types {
    const char *use, *result, *use_id;
} built_in = {"agent.tool_use", "agent.tool_result", "tool_use_id"},
  mcp = {"agent.mcp_tool_use", "agent.mcp_tool_result", "mcp_tool_use_id"},
  custom = {"agent.custom_tool_use", NULL, NULL}; /* the caller's own event has the result */

static const struct call_types *types_of(const cJSON *call)
{
    const cJSON *origin = json_get(call, "origin");
    if (streq(json_string(origin, "kind", NULL), "client"))
        return &custom;
    return json_get(origin, "server") ? &mcp : &built_in;
}

static void set_call_id(cJSON *event, const char *name, const struct translator *t,
                        const cJSON *call)
{
    char *id = session_call_event_id(t->key, json_string(call, "id", ""));
    json_set_string(event, name, id);
    free(id);
}

static cJSON *input_of(const cJSON *call)
{
    cJSON *input = json_parse_text(json_string(call, "arguments", "{}"));
    if (cJSON_IsObject(input))
        return input;
    cJSON_Delete(input);
    return cJSON_CreateObject();
}

static cJSON *new_use(const struct translator *t, const cJSON *call, const char *permission)
{
    const cJSON *origin = json_get(call, "origin"), *normalized = json_get(call, "normalized");
    const cJSON *as_run = normalized ? normalized : call;
    cJSON *event = translator_new_event(t, types_of(call)->use, "");
    set_call_id(event, "id", t, call);
    json_set_string(event, "name", json_string(origin, "tool", json_string(as_run, "name", "")));
    json_set(event, "input",
             input_of(streq(json_string(as_run, "name", ""), json_string(call, "name", ""))
                          ? call
                          : as_run));
    json_set_string(event, "evaluated_permission", permission);
    if (json_get(origin, "server"))
        json_set_string(event, "mcp_server_name", json_string(origin, "server", ""));
    return event;
}

/* Such a call appears as a thread's events instead, unless it starts no thread. */
static bool is_for_thread(const cJSON *call)
{
    const char *kind = json_string(json_get(call, "origin"), "kind", "");
    return streq(kind, ROSTER_TOOL) || streq(kind, ADVISOR_TOOL);
}

/* `permission` is NULL for a call that was never judged. */
static void announce(struct translator *t, cJSON *call, const char *permission)
{
    if (json_get(call, "is_announced") || (is_for_thread(call) && streq(permission, "allow")))
        return;
    json_set_bool(call, "is_announced", true);
    translator_emit(t, new_use(t, call, permission));
    cJSON_DeleteItemFromObjectCaseSensitive(call, "arguments");
    cJSON_DeleteItemFromObjectCaseSensitive(call, "normalized");
}

void call_events_cross_post(struct translator *t, const cJSON *entry, const char *thread)
{
    bool asks = streq(json_string(entry, "needs", ""), "approval");
    cJSON *event = new_use(t, json_get(entry, "part"), asks ? "ask" : "allow");
    char *id = session_call_event_id(json_string(entry, "job", ""), json_string(entry, "call", ""));
    json_set_string(event, "id", id);
    json_set_string(event, "session_thread_id", thread);
    translator_emit(t, event);
    free(id);
}

void call_events_on_reply(struct translator *t, const cJSON *reply)
{
    const cJSON *part;
    cJSON_Delete(t->calls);
    t->calls = cJSON_CreateObject();
    cJSON_ArrayForEach(part, json_get(reply, "parts")) {
        if (!part_is(part, "call"))
            continue;
        const cJSON *origin = json_get(part, "origin");
        cJSON *call = json_set(t->calls, json_string(part, "id", ""), cJSON_Duplicate(part, true));
        if (!json_get(origin, "is_judged"))
            announce(t, call, origin ? "allow" : NULL);
    }
}

void call_events_on_decision(struct translator *t, const cJSON *decision)
{
    cJSON *call = json_get(t->calls, json_string(decision, "call", ""));
    const char *then = json_string(decision, "then", "");
    if (!call)
        return;
    /* A decision with a kind asks the caller for a result, which is when they may run the tool. */
    if (json_get(decision, "kind"))
        announce(t, call, "allow");
    else if (types_of(call) != &custom || !streq(then, "allow"))
        announce(t, call, then);
}

/* An answer that came through another front end. */
void call_events_on_answer(struct translator *t, const cJSON *answer)
{
    const cJSON *call = json_get(t->calls, json_string(answer, "call", ""));
    if (!call || json_get(answer, "has_client_event"))
        return;
    bool is_result = json_get(answer, "kind"), approved = json_bool(answer, "approved", false);
    cJSON *event = translator_new_event(
        t, is_result ? "user.custom_tool_result" : "user.tool_confirmation", "answer");
    set_call_id(event, is_result ? "custom_tool_use_id" : "tool_use_id", t, call);
    if (is_result) {
        json_set(event, "content", translator_text_blocks(json_string(answer, "reason", "")));
        json_set_bool(event, "is_error", !approved);
    } else {
        json_set_string(event, "result", approved ? "allow" : "deny");
        json_set_string(event, "deny_message",
                        approved ? NULL : json_string(answer, "reason", NULL));
    }
    translator_emit(t, event);
}

static cJSON *content_of(const cJSON *result)
{
    cJSON *blocks = translator_text_blocks(json_string(result, "text", ""));
    for (const cJSON *image = json_get(result, "image"); image; image = json_get(image, "next")) {
        cJSON *block = json_push(blocks);
        json_set_string(block, "type", "image");
        cJSON *source = json_set(block, "source", cJSON_CreateObject());
        json_set_string(source, "type", "base64");
        json_set_string(source, "media_type", json_string(image, "type", ""));
        json_set_string(source, "data", json_string(image, "data", ""));
    }
    return blocks;
}

void call_events_on_result(struct translator *t, const cJSON *result)
{
    const char *id = json_string(result, "call", "");
    cJSON *call = json_get(t->calls, id);
    if (!call)
        return;
    const struct call_types *types = types_of(call);
    bool is_shown =
        json_get(call, "is_announced") || !is_for_thread(call) || !json_get(result, "job");
    /* A custom tool's call that was never asked for is left out, or the caller might run it. */
    if (types->result && is_shown) {
        announce(t, call, NULL);
        cJSON *event = translator_new_event(t, types->result, "result");
        set_call_id(event, types->use_id, t, call);
        json_set(event, "content", content_of(result));
        json_set_bool(event, "is_error", json_bool(result, "error", false));
        translator_emit(t, event);
    }
    cJSON_DeleteItemFromObjectCaseSensitive(t->calls, id);
}
