#include "config/definition.h"

#include "config/resolved_agent.h"
#include "config/roster.h"

#define MAX_CLIENT_RESULT_BYTES 200000

const char *definition_base_agent(const struct config *config, const char *user)
{
    const cJSON *server = json_get(config->root, "server");
    const char *usual = json_string(json_get(server, "each_user"), "base_agent", "default");
    return json_string(json_get(json_get(server, "users"), user), "base_agent", usual);
}

static const cJSON *find_named(const cJSON *items, const char *name)
{
    const cJSON *item;
    cJSON_ArrayForEach(item, items)
        if (streq(json_string(item, "name", NULL), name))
            return item;
    return NULL;
}

static void choose_tools(const cJSON *definition, const cJSON *base, cJSON *agent)
{
    struct list allowed = {0}, chosen = {0};
    agent_config_list_tools(base, &allowed);
    for (size_t i = 0; i < allowed.count; i++)
        if (find_named(json_get(definition, "tools"), allowed.items[i]))
            list_add(&chosen, allowed.items[i]);
    json_set_strings(agent, "tools", &chosen);
    list_release(&allowed);
    list_release(&chosen);
}

cJSON *definition_make_agent(const cJSON *definition, const cJSON *base)
{
    /* These are about delivering changes to the operator's projects. */
    static const char *const dropped[] = {"check", "then", "publish"};
    cJSON *agent = base ? cJSON_Duplicate(base, true) : cJSON_CreateObject();
    for (size_t i = 0; i < COUNT(dropped); i++)
        cJSON_DeleteItemFromObjectCaseSensitive(agent, dropped[i]);
    const char *first = json_string(base, "prompt", ""),
               *own = json_string(definition, "prompt", "");
    char *prompt = xformat("%s%s%s", first, *first && *own ? "\n\n" : "", own);
    json_set_string(agent, "prompt", prompt);
    free(prompt);
    choose_tools(definition, base, agent);
    return agent;
}

static void add_client_tool(cJSON *tools, const cJSON *given)
{
    cJSON *tool = json_push(tools), *shown = cJSON_Duplicate(given, true);
    cJSON_DeleteItemFromObjectCaseSensitive(shown, "asks");
    json_set_string(tool, "name", json_string(given, "name", ""));
    json_set_string(tool, "kind", "client");
    json_set_bool(tool, "is_defined", true);
    json_set_bool(tool, "asks", json_bool(given, "asks", false));
    json_set_number(tool, "max_bytes", MAX_CLIENT_RESULT_BYTES);
    json_set(tool, "definition", shown);
}

/* A VM that jobs share cannot give each of them its own /mnt. Of a "command" VM, only the operator
 * knows. */
static bool can_have_mnt(const cJSON *vm)
{
    const char *driver = json_string(vm, "driver", "local");
    return !json_bool(vm, "keep", false) && !streq(driver, "command") &&
           (!streq(driver, "ssh") || json_bool(vm, "box", false));
}

void definition_apply(const cJSON *definition, cJSON *resolved)
{
    cJSON *tools = json_get(resolved, "tools"), *tool;
    cJSON_ArrayForEach(tool, tools) {
        const cJSON *own = find_named(json_get(definition, "tools"), json_string(tool, "name", ""));
        if (json_bool(own, "asks", false))
            json_set_bool(tool, "asks", true);
    }
    cJSON_ArrayForEach(tool, json_get(definition, "client_tools"))
        add_client_tool(tools, tool);
    cJSON *vm;
    cJSON_ArrayForEach(vm, json_get(resolved, "vms"))
        if (!json_get(vm, "mnt") && can_have_mnt(vm))
            json_set_bool(vm, "mnt", true);
    roster_add_tools(definition, resolved);
}
