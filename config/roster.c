#include "config/roster.h"

#define SUBAGENT_NOTE                                                                              \
    "Another agent has given you this task. Your final reply is what it gets from you, so you "    \
    "need no tool to report to it."
#define ADVISOR_PROMPT                                                                             \
    "Another agent asks for your advice on its task. You have no tools. Say what it should do "    \
    "and why, and name any mistake or risk that you see."

bool roster_is_allowed(const cJSON *base)
{
    struct list tools = {0};
    json_strings(json_get(base, "tools"), &tools);
    bool is_allowed = !json_get(base, "tools") || list_has(&tools, ROSTER_TOOL);
    list_release(&tools);
    return is_allowed;
}

static cJSON *add_tool(cJSON *resolved, const char *name)
{
    cJSON *tool = json_push(json_get(resolved, "tools"));
    json_set_string(tool, "name", name);
    json_set_string(tool, "kind", name);
    return tool;
}

static void add_roster_tool(const cJSON *roster, cJSON *resolved)
{
    struct list names = {0};
    struct buf choice = {0};
    const cJSON *agent;
    buf_puts(&choice, json_get(roster, "agents")->child ? "One of these; by default the first."
                                                        : "Leave it out.");
    cJSON_ArrayForEach(agent, json_get(roster, "agents")) {
        const char *about = json_string(agent, "description", "");
        list_add(&names, json_string(agent, "name", ""));
        buf_printf(&choice, "\n%s%s%s", json_string(agent, "name", ""), *about ? ": " : "", about);
        /* The subagent's files come from this agent's workspace, and go back to it. */
        if (cJSON_GetArraySize(json_get(json_get(agent, "definition"), "tools")))
            json_set_bool(resolved, "workspace", true);
    }
    cJSON *tool = add_tool(resolved, ROSTER_TOOL);
    json_set_strings(tool, "agents", &names);
    json_set_string(tool, "choice", choice.data);
    json_set_bool(tool, "has_inline", json_bool(roster, "has_inline", false));
    list_release(&names);
    buf_release(&choice);
}

void roster_add_tools(const cJSON *definition, cJSON *resolved)
{
    if (json_get(definition, "roster"))
        add_roster_tool(json_get(definition, "roster"), resolved);
    if (json_get(definition, "advisor"))
        add_tool(resolved, ADVISOR_TOOL);
}

static cJSON *find_named(const cJSON *items, const char *name)
{
    cJSON *item;
    cJSON_ArrayForEach(item, items)
        if (streq(json_string(item, "name", ""), name))
            return item;
    return NULL;
}

/* An agent cannot get past its own lists of domains by asking another. */
static void keep_domain_lists(const cJSON *parent, cJSON *definition)
{
    const cJSON *outer = find_named(json_get(parent, "tools"), "web_fetch");
    cJSON *own = find_named(json_get(definition, "tools"), "web_fetch");
    if (outer && own)
        json_set(own, "of_parent", cJSON_Duplicate(outer, true));
}

static void replace_definition(struct job_spec *spec, cJSON *definition, const char *name,
                               const char *prompt)
{
    cJSON_DeleteItemFromObjectCaseSensitive(definition, "roster");
    cJSON_DeleteItemFromObjectCaseSensitive(definition, "advisor");
    json_set_string(definition, "name", name);
    json_set_string(definition, "prompt", prompt);
    cJSON_Delete(spec->definition);
    spec->definition = definition;
}

void roster_choose_agent(struct job_spec *spec, const char *name, const char *system)
{
    const cJSON *agents = json_get(json_get(spec->definition, "roster"), "agents");
    const cJSON *agent = system ? NULL : find_named(agents, name);
    const cJSON *definition = spec->definition;
    if (json_get(agent, "definition")) {
        definition = json_get(agent, "definition");
        string_set(&spec->model, json_string(agent, "model", ""));
        string_set(&spec->effort, json_string(agent, "effort", NULL));
    }
    const char *own = or_default(system, json_string(definition, "prompt", ""));
    char *prompt = xformat("%s%s" SUBAGENT_NOTE, own, *own ? "\n\n" : "");
    cJSON *copy = cJSON_Duplicate(definition, true);
    keep_domain_lists(spec->definition, copy);
    replace_definition(spec, copy, name, prompt);
    free(prompt);
}

void roster_choose_advisor(struct job_spec *spec, const char *name)
{
    string_set(&spec->model, json_string(spec->definition, "advisor", ""));
    string_set(&spec->effort, NULL);
    replace_definition(spec, cJSON_CreateObject(), name, ADVISOR_PROMPT);
}
