#include "actors/job/actor_map.h"
#include "actors/job/internal.h"
#include "actors/mcp/mcp.h"

static const struct tool_server *hooks_of(const cJSON *server)
{
    return tool_kind_of(server)->server;
}

static const cJSON *logged_definition(const struct job *job, const cJSON *offer)
{
    const cJSON *tool;
    cJSON_ArrayForEach(tool, json_get(job->state.prompt, "tools"))
        if (streq(json_string(tool, "name", ""), json_string(offer, "name", "")))
            return tool;
    return NULL;
}

/* A tool that the config no longer allows is still in the prompt, but cannot be run. */
static void add_tool(struct job *job, const cJSON *server, const cJSON *offer)
{
    if (!streq(json_string(offer, "server", ""), server->string) ||
        !hooks_of(server)->allows(server, json_string(offer, "tool", "")))
        return;
    const cJSON *logged = logged_definition(job, offer);
    cJSON *tool = json_push(job->agent.tools);
    json_merge(tool, server);
    json_merge(tool, offer);
    json_merge(tool, json_get(json_get(server, "each_tool"), json_string(offer, "tool", "")));
    if (logged)
        json_set(tool, "schema", cJSON_Duplicate(json_get(logged, "parameters"), true));
}

static void add_tools(struct job *job, const cJSON *offers)
{
    const cJSON *server, *offer;
    cJSON_ArrayForEach(server, job->servers.entries)
        cJSON_ArrayForEach(offer, offers)
            add_tool(job, server, offer);
}

void tool_servers_load(struct job *job)
{
    struct tool_servers *servers = &job->servers;
    cJSON *tools = job->agent.tools;
    cJSON_Delete(servers->entries);
    servers->entries = NULL;
    for (cJSON *tool = tools ? tools->child : NULL, *next; tool; tool = next) {
        next = tool->next;
        if (!hooks_of(tool))
            continue;
        if (!servers->entries)
            servers->entries = cJSON_CreateObject();
        json_set(servers->entries, json_string(tool, "name", ""),
                 cJSON_DetachItemViaPointer(tools, tool));
    }
    add_tools(job, json_get(job->state.prompt, "mcp"));
}

static actor_id client_of(struct job *job, const cJSON *server)
{
    actor_id client = actor_map_get(&job->servers.clients, server->string);
    if (client)
        return client;
    const char *user = tool_user_of(job->state.spec.owner);
    client = hooks_of(server)->spawn_client(&job->actor, job->services->store, server, user);
    actor_map_put(&job->servers.clients, server->string, client);
    return client;
}

static actor_id vm_of(struct job *job, const cJSON *server)
{
    const char *vm_name = json_string(server, "vm", NULL);
    return vm_name ? vms_get(job, vm_name) : 0;
}

bool tool_servers_prepare_vm(struct job *job, const cJSON *settings)
{
    const char *vm_name = json_string(settings, "vm", NULL);
    if (!vm_name || tool_calls_may_have_started(&job->calls))
        return false;
    job->servers.is_syncing_vm = !job->servers.is_syncing_vm;
    if (!job->servers.is_syncing_vm)
        return false;
    vms_scan(job, vm_name, PURPOSE_ENSURE_VM);
    vms_mark_used(&job->vms, vm_name);
    return true;
}

void tool_servers_connect_call(struct job *job, const cJSON *settings, struct tool_call *call)
{
    const cJSON *server = json_get(job->servers.entries, json_string(settings, "server", ""));
    call->server = client_of(job, server);
    call->vm = vm_of(job, server);
}

/* The actor that is spawned here serves only this request. */
static void ask_for_offers(struct job *job, const cJSON *server)
{
    struct tool_listing *listing = NEW(struct tool_listing);
    listing->entry = xstrdup(server->string);
    listing->vm = vm_of(job, server);
    listing->client = client_of(job, server);
    actor_id lister = tool_spawn(&job->actor, server);
    job_await(job, actor_ask(&job->actor, lister, &tool_list_offers, listing));
}

bool tool_servers_list(struct job *job)
{
    const cJSON *server;
    bool all_asked = true;
    /* A VM needs the base, and takes one request at a time. */
    bool may_use_vm = job->state.base != NULL;
    cJSON_ArrayForEach(server, job->servers.entries) {
        if (actor_map_get(&job->servers.clients, server->string))
            continue;
        all_asked = false;
        if (!json_get(server, "vm")) {
            ask_for_offers(job, server);
        } else if (may_use_vm) {
            may_use_vm = false;
            if (!tool_servers_prepare_vm(job, server))
                ask_for_offers(job, server);
        }
    }
    return all_asked;
}

static int add_offers(struct tool_servers *servers, const struct tool_listing *listing,
                      struct error *err)
{
    const cJSON *server = json_get(servers->entries, listing->entry);
    if (!servers->offers)
        servers->offers = cJSON_CreateArray();
    return hooks_of(server)->add_offers(servers->offers, server, listing->listed, err);
}

static void handle_failure(struct job *job, const struct tool_listing *listing,
                           const struct error *err)
{
    struct tool_servers *servers = &job->servers;
    const cJSON *server = json_get(servers->entries, listing->entry);
    if (!mcp_is_users_server(server) || err->kind == ERR_CANCELLED) {
        job_end_by_error(job, err);
        return;
    }
    if (!servers->problems)
        servers->problems = cJSON_CreateArray();
    cJSON_AddItemToArray(servers->problems, tool_server_problem(server, err));
    servers->has_unlisted |= !listing->listed;
}

void tool_servers_on_listed(void *self, struct message *reply)
{
    struct job *job = self;
    struct error err;
    actor_stop(reply->from);
    if (!job_received(job, reply))
        return;
    if (reply->err)
        handle_failure(job, reply->body, reply->err);
    else if (add_offers(&job->servers, reply->body, &err) < 0)
        handle_failure(job, reply->body, &err);
    job_advance(job);
}

void tool_servers_add_offers(struct job *job)
{
    add_tools(job, job->servers.offers);
}

void tool_servers_add_to_prompt(struct tool_servers *servers, cJSON *prompt)
{
    cJSON *offer;
    /* The prompt's list of tools has these two fields already. */
    cJSON_ArrayForEach(offer, servers->offers) {
        cJSON_DeleteItemFromObjectCaseSensitive(offer, "description");
        cJSON_DeleteItemFromObjectCaseSensitive(offer, "schema");
    }
    if (servers->offers)
        json_set(prompt, "mcp", servers->offers);
    servers->offers = NULL;
    if (servers->has_unlisted)
        json_set_bool(prompt, "mcp_failed", true);
    servers->has_unlisted = false;
}

void tool_servers_record_problems(struct job *job)
{
    cJSON *problems = job->servers.problems;
    while (problems && problems->child)
        job_record(job, EVENT_WARNING, cJSON_DetachItemViaPointer(problems, problems->child));
}

bool tool_servers_have_failed(const struct job *job)
{
    return json_bool(job->state.prompt, "mcp_failed", false);
}

void tool_servers_stop(struct tool_servers *servers)
{
    actor_map_stop_all(&servers->clients);
}

void tool_servers_release(struct tool_servers *servers)
{
    cJSON_Delete(servers->entries);
    cJSON_Delete(servers->offers);
    cJSON_Delete(servers->problems);
    map_release(&servers->clients, free);
}
