/* An agent's "tools": the built-in toolset, MCP toolsets, and custom tools that the caller runs. */
#include "actors/service/objects/agents.h"
#include "actors/service/objects/network.h"
#include "config/definition.h"
#include "config/resolved_agent.h"

#define ALWAYS_ALLOW "{\"type\": \"always_allow\"}"
#define ALWAYS_ASK "{\"type\": \"always_ask\"}"

static const char *const built_in[] = {"bash", "read", "write",     "edit",
                                       "glob", "grep", "web_fetch", "web_search"};

static bool has_type(const cJSON *item, const char *type)
{
    return streq(json_string(item, "type", NULL), type);
}

static cJSON *config_of(const cJSON *toolset, const char *name)
{
    cJSON *config;
    cJSON_ArrayForEach(config, json_get(toolset, "configs"))
        if (streq(json_string(config, "name", NULL), name))
            return config;
    return NULL;
}

static const cJSON *settings_of(const cJSON *toolset, const char *name)
{
    const cJSON *own = config_of(toolset, name);
    return own ? own : json_get(toolset, "default_config");
}

static int complete_configs(cJSON *toolset, struct error *err)
{
    object_set_default(toolset, "configs", "[]");
    object_set_default(toolset, "default_config", "{}");
    cJSON *usual = json_get(toolset, "default_config"), *config;
    object_set_default(usual, "enabled", "true");
    bool is_mcp = has_type(toolset, "mcp_toolset");
    /* An MCP server can add tools at any time, so by default none of them runs unasked. */
    object_set_default(usual, "permission_policy", is_mcp ? ALWAYS_ASK : ALWAYS_ALLOW);
    cJSON_ArrayForEach(config, json_get(toolset, "configs")) {
        const char *name = json_string(config, "name", "");
        if (config_of(toolset, name) != config)
            return error_set(err, ERR_USAGE, "Keep one.", "the tool %s has two configs", name);
        if (!has_type(config, name) && json_get(config, "type"))
            return error_set(err, ERR_USAGE, NULL, "the config of %s has another type", name);
        if (!is_mcp)
            json_set_string(config, "type", name);
        if (!json_get(config, "enabled"))
            object_copy_given(config, usual, "enabled");
        if (!json_get(config, "permission_policy"))
            object_copy_given(config, usual, "permission_policy");
    }
    return 0;
}

/* A tool that is only on by default is shown as off, so that the usual toolset works anywhere. */
static int turn_off_unavailable(cJSON *toolset, const char *name, struct error *err)
{
    cJSON *config = config_of(toolset, name);
    if (json_bool(config, "enabled", false))
        return error_set(err, ERR_DENIED, "Turn it off, or ask the operator for it.",
                         "the tool %s is not available on this server", name);
    if (!config && json_bool(json_get(toolset, "default_config"), "enabled", true)) {
        object_set_default(toolset, "configs", "[]");
        config = json_push(json_get(toolset, "configs"));
        json_set_string(config, "name", name);
    }
    if (config)
        json_set_bool(config, "enabled", false);
    return 0;
}

static int complete_toolset(const struct service_call *call, cJSON *toolset, struct map *names,
                            struct error *err)
{
    struct list allowed = {0};
    const char *base = definition_base_agent(call->config, call->caller.user);
    agent_config_list_tools(config_entry(call->config, "agents", base), &allowed);
    if (ceiling_has_network_tools(call))
        list_add(&allowed, "web_fetch");
    const cJSON *config;
    int result = 0;
    cJSON_ArrayForEach(config, json_get(toolset, "configs"))
        if (result == 0)
            result = network_tools_check_config(call, config, err);
    for (size_t i = 0; result == 0 && i < COUNT(built_in); i++)
        if (!list_has(&allowed, built_in[i]))
            result = turn_off_unavailable(toolset, built_in[i], err);
    list_release(&allowed);
    if (result < 0 || complete_configs(toolset, err) < 0)
        return -1;
    for (size_t i = 0; i < COUNT(built_in); i++)
        if (json_bool(settings_of(toolset, built_in[i]), "enabled", true))
            map_add(names, built_in[i]);
    return 0;
}

static int check_custom(cJSON *tool, struct map *names, struct error *err)
{
    const char *name = json_string(tool, "name", "");
    object_set_default(json_get(tool, "input_schema"), "type", "\"object\"");
    if (settings_check_name(name, "a tool's name", err) < 0)
        return -1;
    if (!map_add(names, name))
        return error_set(err, ERR_USAGE, "Rename one.", "two tools are named \"%s\"", name);
    return 0;
}

int toolsets_complete(const struct service_call *call, cJSON *agent, struct error *err)
{
    struct map names = {0};
    cJSON *tools = json_get(agent, "tools"), *tool;
    int result = 0, toolsets = 0;
    cJSON_ArrayForEach(tool, tools) {
        if (result < 0 || !has_type(tool, AGENT_TOOLSET))
            continue;
        result = toolsets++ ? error_set(err, ERR_USAGE, "Keep one.", "the toolset is given twice")
                            : complete_toolset(call, tool, &names, err);
    }
    cJSON_ArrayForEach(tool, tools)
        if (result == 0 && has_type(tool, "custom"))
            result = check_custom(tool, &names, err);
        else if (result == 0 && has_type(tool, "mcp_toolset"))
            result = complete_configs(tool, err);
    map_release(&names, NULL);
    if (result < 0)
        error_context(err, "tools");
    return result < 0 ? -1 : network_tools_check_servers(call, agent, err);
}

static cJSON *add_tool(cJSON *tools, const char *name, const cJSON *settings)
{
    cJSON *tool = json_push(tools);
    json_set_string(tool, "name", name);
    if (has_type(json_get(settings, "permission_policy"), "always_ask"))
        json_set_bool(tool, "asks", true);
    return tool;
}

static bool has_custom_tool(const cJSON *agent, const char *name)
{
    const cJSON *tool;
    cJSON_ArrayForEach(tool, json_get(agent, "tools"))
        if (has_type(tool, "custom") && streq(json_string(tool, "name", ""), name))
            return true;
    return false;
}

static void define_toolset(const cJSON *agent, const cJSON *toolset, cJSON *tools)
{
    for (size_t i = 0; i < COUNT(built_in); i++) {
        const cJSON *settings = settings_of(toolset, built_in[i]);
        if (!json_bool(settings, "enabled", true))
            continue;
        network_tools_define_fetch(settings, add_tool(tools, built_in[i], settings));
        /* It only waits for, reads or kills what bash has started. */
        if (streq(built_in[i], "bash") && !has_custom_tool(agent, "process"))
            add_tool(tools, "process", NULL);
    }
}

static void define_custom(const cJSON *given, cJSON *client_tools)
{
    cJSON *tool = add_tool(client_tools, json_string(given, "name", ""), given);
    json_set_string(tool, "description", json_string(given, "description", ""));
    json_set(tool, "parameters", cJSON_Duplicate(json_get(given, "input_schema"), true));
}

void toolsets_define(const cJSON *agent, cJSON *definition)
{
    const cJSON *tool;
    cJSON *tools = json_set(definition, "tools", cJSON_CreateArray());
    cJSON *client_tools = json_set(definition, "client_tools", cJSON_CreateArray());
    cJSON_ArrayForEach(tool, json_get(agent, "tools")) {
        if (has_type(tool, AGENT_TOOLSET))
            define_toolset(agent, tool, tools);
        else if (has_type(tool, "custom"))
            define_custom(tool, client_tools);
    }
}
