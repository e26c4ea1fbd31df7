/* An agent's tools that the server sends requests for: MCP toolsets and web_fetch. */
#include "actors/service/objects/network.h"
#include "config/hosts.h"

#define BYTES_PER_TOKEN 4
#define MIN_FETCH_BYTES 200
#define MAX_FETCH_BYTES 400000

static bool is_mcp_toolset(const cJSON *tool)
{
    return streq(json_string(tool, "type", NULL), "mcp_toolset");
}

static const cJSON *find_by(const cJSON *items, const char *key, const char *name)
{
    const cJSON *item;
    cJSON_ArrayForEach(item, items)
        if (streq(json_string(item, key, NULL), name))
            return item;
    return NULL;
}

static const cJSON *toolset_for(const cJSON *agent, const char *server)
{
    return find_by(json_get(agent, "tools"), "mcp_server_name", server);
}

static int check_server(const struct service_call *call, const cJSON *agent, const cJSON *server,
                        struct error *err)
{
    const char *name = json_string(server, "name", "");
    if (find_by(json_get(agent, "mcp_servers"), "name", name) != server)
        return error_set(err, ERR_USAGE, "Rename one.", "two servers have this name");
    if (!toolset_for(agent, name))
        return error_set(err, ERR_USAGE, "Add one to tools, or remove the server.",
                         "no mcp_toolset names it");
    return ceiling_check_url(call, json_string(server, "url", ""), err);
}

static int check_toolset(const cJSON *agent, const cJSON *toolset, struct error *err)
{
    const char *name = json_string(toolset, "mcp_server_name", "");
    if (!find_by(json_get(agent, "mcp_servers"), "name", name))
        return error_set(err, ERR_USAGE, "Add it there.",
                         "tools: the MCP server \"%s\" is not in mcp_servers", name);
    if (toolset_for(agent, name) != toolset)
        return error_set(err, ERR_USAGE, "Keep one.",
                         "tools: the MCP server \"%s\" has two toolsets", name);
    return 0;
}

int network_tools_check_servers(const struct service_call *call, const cJSON *agent,
                                struct error *err)
{
    const cJSON *item;
    cJSON_ArrayForEach(item, json_get(agent, "mcp_servers")) {
        if (check_server(call, agent, item, err) < 0) {
            error_context(err, "mcp_servers: \"%s\"", json_string(item, "name", ""));
            return -1;
        }
    }
    cJSON_ArrayForEach(item, json_get(agent, "tools")) {
        if (is_mcp_toolset(item) && check_toolset(agent, item, err) < 0)
            return -1;
        if (starts_with(json_string(item, "name", ""), "mcp__"))
            return error_set(err, ERR_USAGE, "Rename it.",
                             "tools: a name that begins with mcp__ is for an MCP server's tool");
    }
    return 0;
}

static int check_domains(const cJSON *domains, struct error *err)
{
    const cJSON *domain;
    char host[MAX_HOST];
    cJSON_ArrayForEach(domain, domains)
        if (!host_normalize(host, domain->valuestring, strlen(domain->valuestring)))
            return error_set(err, ERR_USAGE, "Give no scheme, wildcard, port or path.",
                             "%s: \"%.300s\" is not a domain", domains->string,
                             domain->valuestring);
    return 0;
}

int network_tools_check_config(const struct service_call *call, const cJSON *config,
                               struct error *err)
{
    static const char *const keys[] = {"allowed_domains", "blocked_domains", "max_content_tokens"};
    const char *name = json_string(config, "name", "");
    const cJSON *entry = config_entry(call->config, "tools", name);
    bool is_built_in_fetch =
        streq(name, "web_fetch") && streq(json_string(entry, "kind", name), name);
    for (size_t i = 0; !is_built_in_fetch && i < COUNT(keys); i++)
        if (json_get(config, keys[i]))
            return error_set(err, ERR_USAGE, "Leave it out.",
                             "%s is not supported for this server's %s", keys[i], name);
    if (json_get(config, "allowed_domains") && json_get(config, "blocked_domains"))
        return error_set(err, ERR_USAGE, "Keep one.",
                         "web_fetch has both allowed_domains and blocked_domains");
    if (check_domains(json_get(config, "allowed_domains"), err) < 0)
        return -1;
    return check_domains(json_get(config, "blocked_domains"), err);
}

void network_tools_define_fetch(const cJSON *config, cJSON *tool)
{
    int64_t bytes = json_count(config, "max_content_tokens", 0) * BYTES_PER_TOKEN;
    object_copy_given(tool, config, "allowed_domains");
    object_copy_given(tool, config, "blocked_domains");
    if (bytes)
        json_set_number(tool, "max_bytes",
                        (double)MIN(MAX(bytes, MIN_FETCH_BYTES), MAX_FETCH_BYTES));
}

static void define_use(const cJSON *config, cJSON *use)
{
    const char *policy = json_string(json_get(config, "permission_policy"), "type", "");
    json_set_bool(use, "enabled", json_bool(config, "enabled", true));
    json_set_bool(use, "asks", !streq(policy, "always_allow"));
}

void network_tools_define_servers(const cJSON *agent, cJSON *definition)
{
    const cJSON *given, *config;
    cJSON *servers = json_set(definition, "mcp_servers", cJSON_CreateArray());
    cJSON_ArrayForEach(given, json_get(agent, "mcp_servers")) {
        const cJSON *toolset = toolset_for(agent, json_string(given, "name", ""));
        cJSON *server = json_push(servers);
        object_copy_given(server, given, "name");
        object_copy_given(server, given, "url");
        define_use(json_get(toolset, "default_config"), server);
        cJSON *each = json_set(server, "each_tool", cJSON_CreateObject());
        cJSON_ArrayForEach(config, json_get(toolset, "configs"))
            define_use(config,
                       json_set(each, json_string(config, "name", ""), cJSON_CreateObject()));
    }
}
