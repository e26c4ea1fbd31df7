#include "config/definition_network.h"

#include "config/network_rules.h"
#include "config/packages.h"
#include "config/resolved_agent.h"

bool definition_may_reach_network(const cJSON *base)
{
    struct list tools = {0};
    agent_config_list_tools(base, &tools);
    bool may = list_has(&tools, "bash") || list_has(&tools, "web_fetch");
    list_release(&tools);
    return may;
}

static void narrow(const cJSON *environment, cJSON *vm)
{
    struct list hosts = {0};
    if (!json_get(environment, "only_hosts"))
        return;
    json_strings(json_get(environment, "only_hosts"), &hosts);
    if (json_bool(environment, "package_managers", false))
        packages_list_registries(vm, NULL, &hosts);
    json_set_strings(vm, "only_hosts", &hosts);
    list_release(&hosts);
}

/* A VM with no "setup" gets an empty one, since that decides whether its setup is cached. */
static void add_packages(const cJSON *packages, cJSON *vm)
{
    char *script = packages_script(packages);
    if (!script)
        return;
    char *init = xformat("%s\n%s", PACKAGES_SHELL_INIT, json_string(vm, "shell_init", ""));
    json_set_string(vm, "packages", script);
    json_set_string(vm, "shell_init", init);
    if (!*json_string(vm, "setup", ""))
        json_set_string(vm, "setup", ":");
    free(script);
    free(init);
}

static cJSON *find_named(const cJSON *items, const char *name)
{
    cJSON *item;
    cJSON_ArrayForEach(item, items)
        if (streq(json_string(item, "name", NULL), name))
            return item;
    return NULL;
}

/* The config's agent may have a tool of that name already, also of another kind. */
static void add_web_fetch(const cJSON *wanted, const cJSON *rules, cJSON *tools)
{
    cJSON *tool = find_named(tools, "web_fetch");
    if (!wanted || !streq(json_string(tool, "kind", "web_fetch"), "web_fetch"))
        return;
    if (!tool)
        tool = json_push(tools);
    json_merge(tool, wanted);
    json_set_string(tool, "kind", "web_fetch");
    json_set(tool, "rules", cJSON_Duplicate(rules, true));
    if (!network_rules_reach(rules, "*:*"))
        cJSON_Delete(cJSON_DetachItemViaPointer(tools, tool));
}

static void add_servers(const cJSON *definition, const cJSON *given_rules, cJSON *tools)
{
    const cJSON *server;
    cJSON *rules = cJSON_Duplicate(given_rules, true);
    /* These rules are only for a server's URL, and for the token endpoint of its credential. */
    if (json_bool(json_get(definition, "environment"), "mcp_servers", false))
        cJSON_DeleteItemFromObjectCaseSensitive(rules, "only_hosts");
    cJSON_ArrayForEach(server, json_get(definition, "mcp_servers")) {
        cJSON *tool = json_push(tools);
        json_merge(tool, server);
        json_set_string(tool, "kind", "mcp");
        json_set(tool, "rules", cJSON_Duplicate(rules, true));
        json_set(tool, "vaults", cJSON_Duplicate(json_get(definition, "vaults"), true));
    }
    cJSON_Delete(rules);
}

void definition_apply_network(const cJSON *definition, const cJSON *base, cJSON *resolved)
{
    const cJSON *environment = json_get(definition, "environment");
    cJSON *vms = json_get(resolved, "vms"), *tools = json_get(resolved, "tools"), *vm;
    cJSON_ArrayForEach(vm, vms)
        narrow(environment, vm);
    vm = json_get(vms, json_string(resolved, "vm", ""));
    add_packages(json_get(environment, "packages"), vm);
    cJSON *rules = network_rules_of(definition_may_reach_network(base) ? vm : NULL);
    add_web_fetch(find_named(json_get(definition, "tools"), "web_fetch"), rules, tools);
    add_servers(definition, rules, tools);
    cJSON_Delete(rules);
}
