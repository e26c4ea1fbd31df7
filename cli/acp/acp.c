#include "cli/acp/acp.h"

#include "base/version.h"
#include "cli/acp/internal.h"
#include "cli/job_flags.h"

#define PROTOCOL_VERSION 1

static const struct topic all_closed = {"all sessions are closed", NULL};

static const char capabilities[] =
    "{\"loadSession\":true,"
    "\"promptCapabilities\":{\"image\":true,\"audio\":false,\"embeddedContext\":true},"
    "\"mcpCapabilities\":{\"http\":true,\"sse\":false},"
    "\"sessionCapabilities\":{\"list\":{},\"resume\":{},\"close\":{}}}";

/* The protocol's code for "authentication required" would start a sign-in that reins does not have.
 */
static int code_of(enum error_kind kind)
{
    if (kind == ERR_NOT_FOUND)
        return ACP_NOT_FOUND;
    return kind == ERR_USAGE || kind == ERR_AMBIGUOUS ? JSONRPC_INVALID_PARAMS
                                                      : JSONRPC_INTERNAL_ERROR;
}

void acp_fail(struct acp *acp, const cJSON *id, const struct error *err)
{
    char *text = error_text(err);
    stdio_rpc_fail(acp->rpc, id, code_of(err->kind), "%s", text);
    free(text);
}

void acp_count_closed(struct acp *acp)
{
    if (!--acp->open_count && acp->has_ended)
        actor_tell(acp->self, acp->self->id, &all_closed, NULL);
}

/* If the editor wants another version, the reply tells it which one there is. */
static void initialize(struct acp *acp, const cJSON *id, const cJSON *params)
{
    if (!cJSON_IsNumber(json_get(params, "protocolVersion"))) {
        stdio_rpc_fail(acp->rpc, id, JSONRPC_INVALID_PARAMS,
                       "\"protocolVersion\" must be a number.");
        return;
    }
    acp->is_initialized = true;
    acp->has_forms =
        json_get(json_get(json_get(params, "clientCapabilities"), "elicitation"), "form");
    cJSON *result = cJSON_CreateObject();
    json_set_number(result, "protocolVersion", PROTOCOL_VERSION);
    json_set(result, "agentCapabilities", json_parse_text(capabilities));
    json_set(result, "authMethods", cJSON_CreateArray());
    cJSON *info = json_set(result, "agentInfo", cJSON_CreateObject());
    json_set_string(info, "name", "reins");
    json_set_string(info, "version", REINS_VERSION);
    stdio_rpc_reply(acp->rpc, id, result);
}

static void new_session(struct acp *acp, const cJSON *id, const cJSON *params)
{
    thread_open(acp, OPEN_NEW, id, params);
}

static void load_session(struct acp *acp, const cJSON *id, const cJSON *params)
{
    thread_open(acp, OPEN_LOAD, id, params);
}

static void resume_session(struct acp *acp, const cJSON *id, const cJSON *params)
{
    thread_open(acp, OPEN_RESUME, id, params);
}

/* The protocol says that closing cancels the work. The end of the turn then closes the thread. */
static void close_session(struct thread *thread, const cJSON *id, const cJSON *params)
{
    (void)params;
    thread->close_request = cJSON_Duplicate(id, true);
    if (turn_is_active(thread))
        turn_cancel(thread);
    else
        thread_close(thread);
}

/* Each has one of the two functions. */
static const struct method {
    const char *name;
    void (*on_connection)(struct acp *acp, const cJSON *id, const cJSON *params);
    void (*on_thread)(struct thread *thread, const cJSON *id, const cJSON *params);
} methods[] = {
    {"initialize", initialize, NULL},
    {"session/new", new_session, NULL},
    {"session/load", load_session, NULL},
    {"session/resume", resume_session, NULL},
    {"session/list", list_sessions, NULL},
    {"session/prompt", NULL, turn_prompt},
    {"session/set_mode", NULL, thread_set_mode},
    {"session/close", NULL, close_session},
};

static struct thread *find_thread(const struct acp *acp, const cJSON *params)
{
    struct thread *thread = map_get(&acp->threads, json_string(params, "sessionId", ""));
    return thread && !thread->open_request && !thread->close_request ? thread : NULL;
}

static void call_on_thread(struct acp *acp, const struct method *method, const cJSON *id,
                           const cJSON *params)
{
    const char *name = json_string(params, "sessionId", NULL);
    struct thread *thread = find_thread(acp, params);
    if (thread)
        method->on_thread(thread, id, params);
    else if (!name)
        stdio_rpc_fail(acp->rpc, id, JSONRPC_INVALID_PARAMS, "\"sessionId\" must be a string.");
    else
        stdio_rpc_fail(acp->rpc, id, ACP_NOT_FOUND,
                       "The session \"%.100s\" is not open. Open it with session/load.", name);
}

static void on_request(struct acp *acp, const cJSON *id, const char *name, const cJSON *params)
{
    const struct method *method = NULL;
    for (size_t i = 0; i < COUNT(methods); i++)
        if (streq(methods[i].name, name))
            method = &methods[i];
    if (!method)
        stdio_rpc_fail(acp->rpc, id, JSONRPC_METHOD_NOT_FOUND, "There is no method \"%.100s\".",
                       name);
    else if (!acp->is_initialized && method->on_connection != initialize)
        stdio_rpc_fail(acp->rpc, id, JSONRPC_INVALID_REQUEST, "Send \"initialize\" first.");
    else if (method->on_connection)
        method->on_connection(acp, id, params);
    else
        call_on_thread(acp, method, id, params);
}

static void cancel_request(const struct acp *acp, const cJSON *id)
{
    const cJSON *prompt;
    struct thread *found = NULL;
    MAP_EACH(item, &acp->threads)
        cJSON_ArrayForEach(prompt, ((struct thread *)item->value)->prompts)
            if (json_equal(prompt, id))
                found = item->value;
    if (found)
        turn_cancel(found);
}

static void on_message(void *context, const cJSON *id, const char *method, const cJSON *params)
{
    struct acp *acp = context;
    struct thread *thread = find_thread(acp, params);
    if (id)
        on_request(acp, id, method, params);
    else if (thread && streq(method, "session/cancel"))
        turn_cancel(thread);
    else if (json_get(params, "requestId") && streq(method, "$/cancel_request"))
        cancel_request(acp, json_get(params, "requestId"));
}

static void on_end(void *context)
{
    struct acp *acp = context;
    acp->has_ended = true;
    while (acp->threads.count)
        thread_close(map_next(&acp->threads, NULL)->value);
    acp_count_closed(acp);
}

/* Wrong flags should stop the command, and not each prompt. */
static int check_flags(const struct arguments *arguments, struct error *err)
{
    cJSON *params = cJSON_CreateObject();
    int result = job_flags_add_new_job(params, arguments, err);
    cJSON_Delete(params);
    return result;
}

int acp_run(const struct arguments *arguments, struct error *err)
{
    static const struct actor_kind kind = {"main", sizeof(struct actor), NULL, NULL};
    if (check_flags(arguments, err) < 0 || runtime_start(err) < 0)
        return -1;
    /* The connection itself counts as open. */
    struct acp acp = {.arguments = arguments, .self = actor_spawn(&kind, NULL), .open_count = 1};
    acp.rpc = stdio_rpc_open(
        &(struct stdio_rpc_handlers){.on_message = on_message, .on_end = on_end, .context = &acp});
    message_free(runtime_await(acp.self));
    stdio_rpc_close(acp.rpc);
    runtime_finish(acp.self);
    map_release(&acp.threads, NULL);
    return EXIT_DONE;
}
