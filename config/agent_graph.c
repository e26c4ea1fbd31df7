#include "config/agent_graph.h"

static void list_next(const struct config *config, const cJSON *agent, struct list *next)
{
    const cJSON *tool;
    cJSON_ArrayForEach(tool, json_get(agent, "tools"))
        json_strings(json_get(config_entry(config, "tools", tool->valuestring), "agents"), next);
    if (json_get(agent, "then"))
        list_add(next, json_string(agent, "then", ""));
}

void agent_graph_list(const struct config *config, const char *agent, struct list *agents)
{
    struct list next = {0};
    list_next(config, config_entry(config, "agents", agent), &next);
    for (size_t i = 0; i < next.count; i++) {
        if (streq(next.items[i], agent) || list_has(agents, next.items[i]))
            continue;
        list_add(agents, next.items[i]);
        agent_graph_list(config, next.items[i], agents);
    }
    list_release(&next);
}

static int check_next(const struct config *config, const cJSON *agent, const char *name,
                      struct error *err)
{
    const cJSON *next = config_entry(config, "agents", name), *pattern;
    struct list hidden = {0};
    int result =
        next || streq(name, "default") ? 0 : config_unknown(config, "agents", "agent", name, err);
    json_strings(json_get(agent, "hide"), &hidden);
    cJSON_ArrayForEach(pattern, json_get(next, "hide"))
        if (!list_has(&hidden, pattern->valuestring))
            result = error_set(err, ERR_USAGE, "Add it to this agent's \"hide\" too.",
                               "\"%s\" works on this agent's base, and so cannot hide \"%s\"", name,
                               pattern->valuestring);
    list_release(&hidden);
    return result;
}

int agent_graph_check(const struct config *config, const cJSON *agent, struct error *err)
{
    struct list next = {0};
    int result = 0, left = cJSON_GetArraySize(json_get(config->root, "agents"));
    list_next(config, agent, &next);
    for (size_t i = 0; result == 0 && i < next.count; i++)
        result = check_next(config, agent, next.items[i], err);
    list_release(&next);
    for (const cJSON *at = agent; result == 0 && at;
         at = config_entry(config, "agents", json_string(at, "then", NULL)))
        if (!left--)
            result = error_set(err, ERR_USAGE, "Remove \"then\" from the last agent.",
                               "\"then\" forms a cycle");
    if (result < 0)
        error_fill(err, ERR_USAGE, err->remedy, ": %s", err->cause);
    return result;
}

static void describe_choice(const struct config *config, cJSON *tool)
{
    struct buf text = {0};
    const cJSON *name;
    buf_puts(&text, "One of these; by default the first.");
    cJSON_ArrayForEach(name, json_get(tool, "agents")) {
        const char *about =
            json_string(config_entry(config, "agents", name->valuestring), "description", NULL);
        buf_printf(&text, "\n%s%s%s", name->valuestring, about ? ": " : "", about ? about : "");
    }
    json_set_string(tool, "choice", text.data);
    buf_release(&text);
}

void agent_graph_inherit(const struct config *config, const struct job_spec *spec, cJSON *resolved)
{
    static const char *const settings[] = {"check", "publish"};
    const cJSON *latest[COUNT(settings)] = {0}, *name;
    struct list webhooks = {0};
    json_strings(json_get(resolved, "notify"), &webhooks);
    for (const cJSON *earlier = config_entry(config, "agents", spec->first_agent);
         earlier && !streq(earlier->string, json_string(resolved, "name", ""));
         earlier = config_entry(config, "agents", json_string(earlier, "then", NULL))) {
        cJSON_ArrayForEach(name, json_get(earlier, "notify"))
            list_add_once(&webhooks, name->valuestring);
        for (size_t i = 0; i < COUNT(settings); i++)
            if (json_get(earlier, settings[i]))
                latest[i] = json_get(earlier, settings[i]);
    }
    for (size_t i = 0; i < COUNT(settings); i++)
        if (latest[i] && !json_get(resolved, settings[i]))
            json_set(resolved, settings[i], cJSON_Duplicate(latest[i], true));
    if (webhooks.count)
        json_set_strings(resolved, "notify", &webhooks);
    list_release(&webhooks);
}

void agent_graph_adjust(const struct config *config, const struct job_spec *spec, cJSON *resolved)
{
    cJSON *item;
    cJSON_ArrayForEach(item, json_get(resolved, "tools"))
        if (json_get(item, "agents"))
            describe_choice(config, item);
    if (!spec->parent)
        return;
    cJSON_DeleteItemFromObjectCaseSensitive(resolved, "then");
    cJSON_DeleteItemFromObjectCaseSensitive(resolved, "publish");
    /* A subagent that waited for a kept VM could deadlock with a parent that holds that VM. */
    cJSON_ArrayForEach(item, json_get(resolved, "vms"))
        cJSON_DeleteItemFromObjectCaseSensitive(item, "keep");
}
