/* A job's MCP servers. Their tools are listed once and logged with the prompt, so a resumed job
 * offers the same bytes whatever a server says by then. In the job's preset, the servers' entries
 * move to "servers", and "tools" gets an entry for each tool of theirs. */
#include "actors/job/internal.h"
#include "actors/mcp/mcp.h"
#include "actors/mcp/tool_list.h"
#include "actors/tools/tool.h"

static cJSON *servers_of(const struct job *job)
{
    return json_get(job->preset, "servers");
}

static const cJSON *definition_of(const struct job *job, const cJSON *offer)
{
    const cJSON *tool;
    cJSON_ArrayForEach(tool, json_get(job->state.prompt, "tools"))
        if (streq(json_string(tool, "name", ""), json_string(offer, "name", "")))
            return tool;
    return NULL;
}

/* A tool that the config has withdrawn since is still shown to the model, but is not run. */
static void add_tool(struct job *job, const cJSON *server, const cJSON *offer)
{
    const cJSON *logged = definition_of(job, offer);
    if (!streq(json_string(offer, "server", ""), server->string) ||
        !mcp_tool_list_allows(server, json_string(offer, "tool", "")))
        return;
    cJSON *tool = json_push(json_get(job->preset, "tools"));
    json_merge(tool, server);
    json_merge(tool, offer);
    if (logged)
        json_set(tool, "schema", cJSON_Duplicate(json_get(logged, "parameters"), true));
}

static void add_tools(struct job *job, const cJSON *offers)
{
    const cJSON *server, *offer;
    cJSON_ArrayForEach(server, servers_of(job))
        cJSON_ArrayForEach(offer, offers)
            add_tool(job, server, offer);
}

void job_take_up_servers(struct job *job)
{
    cJSON *tools = json_get(job->preset, "tools");
    if (!tools)
        return;
    cJSON *servers = json_set(job->preset, "servers", cJSON_CreateObject());
    for (cJSON *tool = tools->child, *next; tool; tool = next) {
        next = tool->next;
        if (tool_kind_of(tool) == &mcp_tool)
            json_set(servers, json_string(tool, "name", ""),
                     cJSON_DetachItemViaPointer(tools, tool));
    }
    add_tools(job, json_get(job->state.prompt, "mcp"));
}

static actor_id client_of(struct job *job, const cJSON *server)
{
    const char *user = tool_user_of(json_string(job->state.spec, "owner", NULL));
    if (!job_child(&job->tools, server->string))
        job_keep_child(&job->tools, server->string, mcp_spawn(&job->actor, server, user));
    return job_child(&job->tools, server->string);
}

bool job_readies_server(struct job *job, const cJSON *settings)
{
    const char *entry = json_string(settings, "vm", NULL);
    if (!entry || tool_kind_of(settings) != &mcp_tool || job->inherited_call)
        return false;
    if (!(job->readies_server = !job->readies_server))
        return false;
    job_scan(job, entry, PURPOSE_ENSURE_VM);
    map_add(&job->uncollected, entry);
    return true;
}

static actor_id vm_of(struct job *job, const cJSON *server)
{
    return json_get(server, "vm") ? job_vm(job, json_string(server, "vm", "")) : 0;
}

void job_route_to_server(struct job *job, const cJSON *settings, struct tool_call *call)
{
    const cJSON *server = json_get(servers_of(job), json_string(settings, "server", ""));
    if (!server)
        return;
    call->server = client_of(job, server);
    call->vm = vm_of(job, server);
}

static void ask_for_list(struct job *job, const cJSON *server)
{
    struct mcp_request *request = NEW(struct mcp_request);
    request->vm = vm_of(job, server);
    job_await(job, actor_ask(&job->actor, client_of(job, server), &mcp_ask, request));
}

bool job_list_servers(struct job *job)
{
    const cJSON *server;
    bool all_listed = true, vm_has_turn = job->state.base;
    cJSON_ArrayForEach(server, servers_of(job)) {
        if (job_child(&job->tools, server->string))
            continue;
        all_listed = false;
        if (!json_get(server, "vm") || (vm_has_turn && !job_readies_server(job, server)))
            ask_for_list(job, server);
        vm_has_turn &= !json_get(server, "vm");
    }
    return all_listed;
}

void job_on_server_listed(void *self, struct message *reply)
{
    struct job *job = self;
    const cJSON *server;
    struct error err;
    if (!job_received(job, reply))
        return;
    cJSON_ArrayForEach(server, servers_of(job))
        if (job_child(&job->tools, server->string) == reply->from)
            break;
    job->offers = job->offers ? job->offers : cJSON_CreateArray();
    if (reply->err)
        job_end_by_error(job, reply->err);
    else if (mcp_tool_list_offer(job->offers, server, ((struct mcp_request *)reply->body)->result,
                                 &err) < 0)
        job_end_by_error(job, &err);
    job_advance(job);
}

void job_offer_server_tools(struct job *job)
{
    add_tools(job, job->offers);
}

cJSON *job_note_server_tools(struct job *job, cJSON *prompt)
{
    cJSON *offer;
    cJSON_ArrayForEach(offer, job->offers) {
        cJSON_DeleteItemFromObjectCaseSensitive(offer, "description");
        cJSON_DeleteItemFromObjectCaseSensitive(offer, "schema");
    }
    if (job->offers)
        json_set(prompt, "mcp", job->offers);
    job->offers = NULL;
    return prompt;
}
