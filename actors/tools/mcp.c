/* mcp: one tool of an MCP server. Its settings are the server's entry, merged with the tool's
 * offer. A call goes to the job's client of that server. If the server runs on a VM, the VM is then
 * scanned for changed files. */
#include "actors/mcp/mcp.h"

#include "actors/mcp/result.h"
#include "actors/mcp/routing_headers.h"
#include "actors/mcp/tool_list.h"
#include "actors/tools/images.h"
#include "config/validate/config.h"
#include "store/audit.h"

#define RESULT_BYTES 30000

struct forwarded {
    struct message *request;
    uint64_t id;
};

struct mcp_actor {
    struct tool tool;
    struct forwarded *open;
    size_t count;
};

static void define(const cJSON *settings, cJSON *definition)
{
    json_set_string(definition, "description", json_string(settings, "description", ""));
    json_set(definition, "parameters", cJSON_Duplicate(json_get(settings, "schema"), true));
}

/* A server on a VM always counts as having effects, since a VM takes one call at a time. */
static bool has_effects(const cJSON *settings)
{
    return json_get(settings, "vm") ||
           !json_bool(settings, "read_only", json_bool(settings, "only_reads", false));
}

static size_t attach_image(void *call, const char *base64)
{
    return images_attach_base64(call, base64);
}

static void show_result(struct tool_call *call, const cJSON *result)
{
    if (!mcp_result_text(&call->text, result, call->max_bytes, attach_image, call))
        json_set_bool(call->extra, "error", true);
}

cJSON *tool_server_problem(const cJSON *settings, const struct error *err)
{
    if (err->kind == ERR_CANCELLED)
        return NULL;
    char *text = error_text(err);
    cJSON *problem = cJSON_CreateObject();
    cJSON *error = json_set(problem, "error", cJSON_CreateObject());
    json_set_string(error, "type",
                    err->kind == ERR_DENIED ? "mcp_authentication_failed_error"
                                            : "mcp_connection_failed_error");
    json_set_string(error, "mcp_server_name",
                    json_string(settings, "server", json_string(settings, "name", "")));
    json_set_string(problem, "text", text);
    free(text);
    return problem;
}

/* A failure of the server becomes the call's result, and does not end the job. */
static void show_failure(struct tool_call *call, struct error *err, bool in_doubt)
{
    if (in_doubt && has_effects(call->settings))
        error_remedy(err, TOOL_OUTCOME_UNKNOWN);
    char *text = error_text(err);
    buf_printf(&call->text, "Error: %s", text);
    json_set_bool(call->extra, "error", true);
    free(text);
}

static void forward(struct mcp_actor *tool, struct message *request, actor_id to,
                    const struct topic *topic, void *body)
{
    uint64_t id = actor_ask(&tool->tool.actor, to, topic, body);
    *PUSH(tool->open, tool->count) = (struct forwarded){request, id};
    if (request->cancelled)
        actor_cancel(id);
}

/* Returns the request that was forwarded to get this reply. */
static struct message *take_request(struct mcp_actor *tool, const struct message *reply)
{
    for (size_t i = 0; i < tool->count; i++) {
        struct message *request = tool->open[i].request;
        if (tool->open[i].id == reply->id) {
            tool->open[i] = tool->open[--tool->count];
            return request;
        }
    }
    abort(); /* the actor makes all its requests through forward() */
}

static bool audit_secret(const struct tool_call *call)
{
    const char *secret = json_string(call->settings, "secret", NULL);
    return !secret ||
           audit_enqueue(
               call->memory_context->store, call->memory_context->job, AUDIT_MODEL, "secret",
               audit_data("name", secret, "tool", json_string(call->settings, "name", ""), NULL));
}

static void on_run(void *self, struct message *request)
{
    struct mcp_actor *tool = self;
    struct tool_call *call = request->body;
    const cJSON *schema = json_get(tool->tool.settings, "schema");
    if (!tool->tool.parameters)
        tool->tool.parameters = mcp_tool_list_checkable_schema(schema);
    if (!tool_validate(&tool->tool, request))
        return;
    if (!audit_secret(call)) {
        actor_reply(request,
                    &(struct error){.kind = ERR_BUSY,
                                    .cause = "not sent, since the audit cannot be written"});
        return;
    }
    struct mcp_request *asked = NEW(struct mcp_request);
    *asked = (struct mcp_request){
        .call = cJSON_CreateObject(), .has_effects = has_effects(call->settings), .vm = call->vm};
    json_set_string(asked->call, "name", json_string(call->settings, "tool", ""));
    json_set(asked->call, "arguments", cJSON_Duplicate(call->arguments, true));
    mcp_routing_headers_for_arguments(&asked->headers, schema, call->arguments);
    forward(tool, request, call->server, &mcp_ask, asked);
}

static void on_list_offers(void *self, struct message *request)
{
    const struct tool_listing *listing = request->body;
    struct mcp_request *asked = NEW(struct mcp_request);
    asked->vm = listing->vm;
    forward(self, request, listing->client, &mcp_ask, asked);
}

static void finish_listing(struct message *request, const struct message *reply)
{
    struct tool_listing *listing = request->body;
    struct mcp_request *asked = reply->body;
    if (!reply->err) {
        listing->listed = asked->result;
        asked->result = NULL;
    }
    actor_reply(request, reply->err);
}

static void finish_call(struct mcp_actor *tool, struct message *request, struct message *reply)
{
    struct tool_call *call = request->body;
    const struct mcp_request *asked = reply->body;
    if (reply->err && !asked->was_answered && mcp_is_users_server(call->settings))
        json_set(call->extra, "problem", tool_server_problem(call->settings, reply->err));
    if (reply->err)
        show_failure(call, reply->err, asked->in_doubt);
    else
        show_result(call, asked->result);
    if (!call->vm || request->cancelled) {
        actor_reply(request, NULL);
        return;
    }
    struct vm_call *scan = NEW(struct vm_call);
    *scan = (struct vm_call){.id = call->id,
                             .kind = CALL_COLLECT,
                             .view = view_copy(&call->view),
                             .before_new_rules = tree_retain(call->before_new_rules),
                             .memory_context = call->memory_context};
    call->memory_context = NULL;
    forward(tool, request, call->vm, &vm_run, scan);
}

static void on_answer(void *self, struct message *reply)
{
    struct message *request = take_request(self, reply);
    if (request->topic == &tool_list_offers)
        finish_listing(request, reply);
    else
        finish_call(self, request, reply);
}

static void on_scanned(void *self, struct message *reply)
{
    struct message *request = take_request(self, reply);
    struct tool_call *call = request->body;
    const struct vm_call *scan = reply->body;
    if (reply->err || scan->memory_note.size)
        buf_end_line(&call->text);
    if (reply->err) {
        buf_printf(&call->text, "[Any changes that it made to files may be lost: %s]",
                   reply->err->cause);
    } else {
        buf_puts(&call->text, buf_text(&scan->memory_note));
        call->changes = tree_retain(scan->changes);
        tool_add_vm_report(call->extra, scan);
    }
    actor_reply(request, NULL);
}

static void on_cancel(void *self, struct message *request)
{
    const struct mcp_actor *tool = self;
    for (size_t i = 0; i < tool->count; i++)
        if (tool->open[i].request == request)
            actor_cancel(tool->open[i].id);
}

static void release(void *self)
{
    free(((struct mcp_actor *)self)->open);
    tool_release(self);
}

static const struct route routes[] = {{MESSAGE_REQUEST, &tool_run, on_run},
                                      {MESSAGE_REPLY, &mcp_ask, on_answer},
                                      {MESSAGE_REPLY, &vm_run, on_scanned},
                                      {MESSAGE_CANCEL, &tool_run, on_cancel},
                                      {MESSAGE_REQUEST, &tool_list_offers, on_list_offers},
                                      {MESSAGE_CANCEL, &tool_list_offers, on_cancel},
                                      {0}};
static const struct actor_kind actor = {"MCP tool", sizeof(struct mcp_actor), routes, release};

static const struct tool_server server = {
    .spawn_client = mcp_spawn, .add_offers = mcp_tool_list_offer, .allows = mcp_tool_list_allows};

const struct tool_kind mcp_tool = {.name = "mcp",
                                   .max_bytes = RESULT_BYTES,
                                   .define = define,
                                   .has_effects = has_effects,
                                   .server = &server,
                                   .actor = &actor};
