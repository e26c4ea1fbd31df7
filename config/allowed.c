#include "config/allowed.h"

#include "config/validate/config.h"

static const struct {
    const char *section, *noun;
} kinds[] = {[ALLOWED_AGENTS] = {"agents", "agent"}, [ALLOWED_MODELS] = {"models", "model"}};

static bool excludes(const cJSON *entry, enum allowed_kind kind, const char *name)
{
    const cJSON *list = json_get(entry, kinds[kind].section), *item;
    cJSON_ArrayForEach(item, list)
        if (streq(item->valuestring, name))
            return false;
    return list != NULL;
}

static const cJSON *project_of(const struct allowed_scope *scope)
{
    return config_entry(scope->config, "projects", scope->project);
}

/* Returns the entry of the project or of a group that does not allow the name, or NULL. */
static const cJSON *find_objection(const struct allowed_scope *scope, enum allowed_kind kind,
                                   const char *name)
{
    const cJSON *groups = json_get(json_get(scope->config->root, "server"), "groups");
    for (size_t i = 0; groups && i < scope->groups->count; i++)
        if (excludes(json_get(groups, scope->groups->items[i]), kind, name))
            return json_get(groups, scope->groups->items[i]);
    return excludes(project_of(scope), kind, name) ? project_of(scope) : NULL;
}

bool allowed_has(const struct allowed_scope *scope, enum allowed_kind kind, const char *name)
{
    return !find_objection(scope, kind, name);
}

void allowed_filter(const struct allowed_scope *scope, enum allowed_kind kind, struct list *names)
{
    struct list kept = {0};
    for (size_t i = 0; i < names->count; i++)
        if (allowed_has(scope, kind, names->items[i]))
            list_add(&kept, names->items[i]);
    list_release(names);
    *names = kept;
}

int allowed_check(const struct allowed_scope *scope, enum allowed_kind kind, const char *name,
                  struct error *err)
{
    const cJSON *entry = name ? find_objection(scope, kind, name) : NULL;
    if (!entry)
        return 0;
    struct list others = {0};
    struct buf choices = {0};
    json_strings(json_get(entry, kinds[kind].section), &others);
    allowed_filter(scope, kind, &others);
    list_join(&choices, &others, 10);
    error_fill(err, ERR_DENIED, "Ask the operator, since no other is allowed either.",
               "the %s \"%.100s\" may not use the %s \"%.100s\"",
               entry == project_of(scope) ? "project" : "group", entry->string, kinds[kind].noun,
               name);
    if (others.count)
        error_remedy(err, "Choose another %s: %s.", kinds[kind].noun, choices.data);
    buf_release(&choices);
    list_release(&others);
    return -1;
}

int allowed_check_job(const struct allowed_scope *scope, const char *agent, const char *model,
                      struct error *err)
{
    while (agent) {
        if (allowed_check(scope, ALLOWED_AGENTS, agent, err) < 0 ||
            allowed_check(scope, ALLOWED_MODELS, model, err) < 0)
            return -1;
        agent = json_string(config_entry(scope->config, "agents", agent), "then", NULL);
        model = json_string(config_entry(scope->config, "agents", agent), "model", NULL);
    }
    return 0;
}

/* If the config has no models, a model's name is a vendor's, and cannot be checked. */
static bool exists(const struct config *config, enum allowed_kind kind, const char *name)
{
    if (config_entry(config, kinds[kind].section, name))
        return true;
    if (kind == ALLOWED_AGENTS)
        return streq(name, "default");
    return !cJSON_GetArraySize(json_get(config->root, "models"));
}

int allowed_validate(const struct config *config, const cJSON *entry, struct error *err)
{
    for (enum allowed_kind kind = 0; kind < COUNT(kinds); kind++) {
        const cJSON *name;
        cJSON_ArrayForEach(name, json_get(entry, kinds[kind].section)) {
            if (exists(config, kind, name->valuestring))
                continue;
            config_unknown(config, kinds[kind].section, kinds[kind].noun, name->valuestring, err);
            return rule_at_key(err, kinds[kind].section);
        }
    }
    return 0;
}
