#include "cli/acp/editor_tools.h"

#include "actors/mcp/mcp.h"
#include "actors/mcp/result.h"
#include "actors/mcp/routing_headers.h"
#include "actors/mcp/tool_list.h"
#include "actors/tools/tool.h"
#include "cli/acp/server_settings.h"

#define MAX_SERVERS 100
#define RESULT_BYTES 30000
/* What the service accepts from a client, with a margin for the rest of the settings. */
#define MAX_TOOLS 100
#define MAX_DEFINITION_BYTES (MIB - 64 * KIB)

struct server {
    cJSON *settings;
    actor_id client;
    uint64_t listing; /* the id of the request for its tools */
    cJSON *listed;
};

struct editor_tools {
    struct actor actor;
    struct server *servers;
    size_t server_count, listing_count;
    cJSON *offers;
    struct list problems;
    uint64_t call; /* the id of the open request, or 0 */
    editor_tools_listed *on_listed;
    editor_tools_called *on_called;
    void *context;
};

static const struct topic all_listed = {"the editor's tools are listed", NULL};

int editor_tools_check(const cJSON *servers, struct error *err)
{
    const cJSON *server;
    if ((servers && !cJSON_IsArray(servers)) || cJSON_GetArraySize(servers) > MAX_SERVERS)
        return error_set(err, ERR_USAGE, NULL, "\"mcpServers\" must be a list of up to %d servers",
                         MAX_SERVERS);
    cJSON_ArrayForEach(server, servers)
        if (!json_string(server, "name", NULL))
            return error_set(err, ERR_USAGE, NULL, "each of \"mcpServers\" needs a \"name\"");
    return 0;
}

static void add_problem(struct editor_tools *tools, const struct error *err)
{
    list_take(&tools->problems, xformat("left out %s", err->cause));
}

/* Each tool is offered alone, so that one which providers refuse does not cost the others. */
static void offer_tool(struct editor_tools *tools, const struct server *server, const cJSON *tool)
{
    struct error err;
    int count = cJSON_GetArraySize(tools->offers);
    cJSON *alone = cJSON_CreateArray();
    cJSON_AddItemToArray(alone, cJSON_Duplicate(tool, true));
    if (mcp_tool_list_offer(tools->offers, server->settings, alone, &err) < 0) {
        cJSON_DeleteItemFromArray(tools->offers, count);
        list_take(&tools->problems, xformat("left out a tool of %s", err.cause));
    }
    cJSON_Delete(alone);
}

static cJSON *definition_of(const cJSON *offer, size_t *bytes)
{
    cJSON *definition = cJSON_CreateObject();
    json_set_string(definition, "name", json_string(offer, "name", ""));
    json_set_string(definition, "description", json_string(offer, "description", ""));
    json_set(definition, "parameters", cJSON_Duplicate(json_get(offer, "schema"), true));
    char *text = json_text(definition);
    *bytes += strlen(text);
    free(text);
    return definition;
}

static cJSON *definitions_of(struct editor_tools *tools)
{
    cJSON *definitions = cJSON_CreateArray();
    const cJSON *offer;
    size_t bytes = 0, count = 0;
    cJSON_ArrayForEach(offer, tools->offers) {
        cJSON *definition = definition_of(offer, &bytes);
        if (++count > MAX_TOOLS || bytes > MAX_DEFINITION_BYTES) {
            cJSON_Delete(definition);
            list_take(&tools->problems,
                      xformat("left out the MCP tools from %s on, since a job takes only %d, of "
                              "960 KiB together",
                              json_string(offer, "name", ""), MAX_TOOLS));
            break;
        }
        cJSON_AddItemToArray(definitions, definition);
    }
    return definitions;
}

/* The order is that of the request, so that the model's prompt is the same each time. */
static void on_all_listed(void *self, struct message *note)
{
    (void)note;
    struct editor_tools *tools = self;
    const cJSON *tool;
    for (size_t i = 0; i < tools->server_count; i++)
        cJSON_ArrayForEach(tool, tools->servers[i].listed)
            if (cJSON_GetArraySize(tools->offers) <= MAX_TOOLS)
                offer_tool(tools, &tools->servers[i], tool);
    tools->on_listed(tools->context, definitions_of(tools));
}

static void count_listing(struct editor_tools *tools)
{
    if (!--tools->listing_count)
        actor_tell(&tools->actor, tools->actor.id, &all_listed, NULL);
}

static void take_listing(struct editor_tools *tools, struct message *reply)
{
    struct mcp_request *asked = reply->body;
    for (size_t i = 0; i < tools->server_count; i++) {
        if (tools->servers[i].listing == reply->id && !reply->err) {
            tools->servers[i].listed = asked->result;
            asked->result = NULL;
        }
    }
    if (reply->err)
        add_problem(tools, reply->err);
    count_listing(tools);
}

static void take_result(struct editor_tools *tools, const struct message *reply)
{
    const struct mcp_request *asked = reply->body;
    struct buf text = {0};
    bool succeeded = !reply->err && mcp_result_text(&text, asked->result, RESULT_BYTES, NULL, NULL);
    if (reply->err)
        buf_printf(&text, "%s. %s", reply->err->cause,
                   asked->in_doubt && asked->has_effects ? TOOL_OUTCOME_UNKNOWN : "");
    tools->call = 0;
    tools->on_called(tools->context, succeeded, buf_text(&text));
    buf_release(&text);
}

static void on_reply(void *self, struct message *reply)
{
    struct editor_tools *tools = self;
    if (!((struct mcp_request *)reply->body)->call)
        take_listing(tools, reply);
    else if (reply->id == tools->call)
        take_result(tools, reply);
}

static void release(void *self)
{
    struct editor_tools *tools = self;
    for (size_t i = 0; i < tools->server_count; i++) {
        cJSON_Delete(tools->servers[i].settings);
        cJSON_Delete(tools->servers[i].listed);
    }
    free(tools->servers);
    cJSON_Delete(tools->offers);
    list_release(&tools->problems);
}

static const struct server *find_server(const struct editor_tools *tools, const char *name)
{
    for (size_t i = 0; i < tools->server_count; i++)
        if (streq(json_string(tools->servers[i].settings, "name", ""), name))
            return &tools->servers[i];
    return NULL;
}

static void start_server(struct editor_tools *tools, const cJSON *given, const char *folder)
{
    struct error err;
    cJSON *settings = server_settings(given, folder, &err);
    if (settings && find_server(tools, json_string(settings, "name", ""))) {
        error_fill(&err, ERR_USAGE, NULL, "another one has that name");
        cJSON_Delete(settings);
        settings = NULL;
    }
    if (!settings) {
        error_context(&err, "the MCP server \"%.100s\"", json_string(given, "name", ""));
        add_problem(tools, &err);
        return;
    }
    struct server *server = PUSH(tools->servers, tools->server_count);
    server->settings = settings;
    server->client = mcp_spawn(&tools->actor, NULL, settings, "");
    server->listing = actor_ask(&tools->actor, server->client, &mcp_ask, NEW(struct mcp_request));
    tools->listing_count++;
}

struct editor_tools *editor_tools_open(struct actor *parent, const cJSON *servers,
                                       const char *folder, editor_tools_listed *listed,
                                       void *context)
{
    static const struct route routes[] = {
        {MESSAGE_REPLY, &mcp_ask, on_reply}, {MESSAGE_NOTE, &all_listed, on_all_listed}, {0}};
    static const struct actor_kind kind = {"editor's tools", sizeof(struct editor_tools), routes,
                                           release};
    const cJSON *server;
    struct editor_tools *tools = actor_spawn(&kind, parent);
    tools->offers = cJSON_CreateArray();
    tools->on_listed = listed;
    tools->context = context;
    tools->listing_count = 1;
    cJSON_ArrayForEach(server, servers)
        start_server(tools, server, folder);
    count_listing(tools);
    return tools;
}

const struct list *editor_tools_problems(const struct editor_tools *tools)
{
    return &tools->problems;
}

void editor_tools_call(struct editor_tools *tools, const char *name, const cJSON *arguments,
                       editor_tools_called *done)
{
    const cJSON *offer;
    cJSON_ArrayForEach(offer, tools->offers)
        if (streq(json_string(offer, "name", ""), name))
            break;
    const struct server *server = find_server(tools, json_string(offer, "server", NULL));
    if (!server || !cJSON_IsObject(arguments)) {
        done(tools->context, false,
             server ? "The arguments must be a JSON object." : "The editor has no such tool.");
        return;
    }
    struct mcp_request *asked = NEW(struct mcp_request);
    *asked = (struct mcp_request){.call = cJSON_CreateObject(),
                                  .has_effects = !json_bool(offer, "only_reads", false)};
    json_set_string(asked->call, "name", json_string(offer, "tool", ""));
    json_set(asked->call, "arguments", cJSON_Duplicate(arguments, true));
    mcp_routing_headers_for_arguments(&asked->headers, json_get(offer, "schema"), arguments);
    tools->on_called = done;
    tools->call = actor_ask(&tools->actor, server->client, &mcp_ask, asked);
}

bool editor_tools_is_calling(const struct editor_tools *tools)
{
    return tools && tools->call;
}

void editor_tools_cancel(struct editor_tools *tools)
{
    if (!editor_tools_is_calling(tools))
        return;
    actor_cancel(tools->call);
    tools->call = 0;
}

void editor_tools_close(struct editor_tools *tools)
{
    if (tools)
        actor_stop(tools->actor.id);
}
