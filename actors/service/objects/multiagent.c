#include "actors/service/objects/multiagent.h"

#include "actors/service/objects/agents.h"
#include "actors/service/objects/sessions.h"
#include "config/definition.h"
#include "config/roster.h"
#include "store/job/spec.h"
#include "store/job/threads.h"

#define DISABLED "{\"type\": \"disabled\"}"
#define ENABLED "{\"type\": \"enabled\"}"

static bool has_type(const cJSON *item, const char *type)
{
    return streq(json_string(item, "type", NULL), type);
}

static cJSON *subagents_of(const cJSON *agent)
{
    return json_get(json_get(agent, "multiagent"), "subagents");
}

cJSON *multiagent_roster(const cJSON *agent)
{
    cJSON *agents = json_get(json_get(agent, "multiagent"), "agents");
    return agents ? agents : json_get(subagents_of(agent), "predefined_agents");
}

const char *multiagent_advisor(const cJSON *agent)
{
    const cJSON *entry;
    cJSON_ArrayForEach(entry, multiagent_roster(agent))
        if (has_type(entry, "advisor"))
            return json_string(entry, "model", NULL);
    return json_string(json_get(json_get(agent, "multiagent"), "advisor"), "model", NULL);
}

static bool has_inline(const cJSON *agent)
{
    return has_type(json_get(subagents_of(agent), "inline_agents"), "enabled");
}

/* An object of the same type is merged into the stored one. Null brings back a member's default. */
static void merge(cJSON *parent, const cJSON *given)
{
    cJSON *stored = json_get(parent, given->string);
    const cJSON *member;
    if (!cJSON_IsObject(given) || !has_type(stored, json_string(given, "type", ""))) {
        json_set(parent, given->string, cJSON_Duplicate(given, true));
        return;
    }
    cJSON_ArrayForEach(member, given)
        merge(stored, member);
}

static int fill_in_defaults(cJSON *agent, struct error *err)
{
    cJSON *multiagent = json_get(agent, "multiagent");
    if (!has_type(multiagent, "multiagent_20261001"))
        return 0;
    object_set_default(multiagent, "advisor", DISABLED);
    object_set_default(multiagent, "workflows", DISABLED);
    object_set_default(multiagent, "subagents", ENABLED);
    if (!has_type(subagents_of(agent), "enabled"))
        return 0;
    object_set_default(subagents_of(agent), "inline_agents", ENABLED);
    object_set_default(subagents_of(agent), "predefined_agents", "[]");
    if (!has_inline(agent) && !multiagent_roster(agent)->child)
        return error_set(err, ERR_USAGE, "Name an agent, or enable inline_agents.",
                         "subagents are enabled, but predefined_agents is empty");
    return 0;
}

static bool is_self(const cJSON *entry, const char *own_id)
{
    return has_type(entry, "self") ||
           streq(json_string(entry, "id", cJSON_GetStringValue(entry)), own_id);
}

static cJSON *new_reference(const cJSON *agent)
{
    cJSON *reference = cJSON_CreateObject();
    json_set_string(reference, "type", "agent");
    object_copy_given(reference, agent, "id");
    object_copy_given(reference, agent, "version");
    return reference;
}

cJSON *multiagent_new_advisor(const char *model)
{
    cJSON *advisor = cJSON_CreateObject();
    json_set_string(advisor, "type", "advisor");
    json_set_string(advisor, "model", model);
    return advisor;
}

/* Returns the stored form of a roster's entry. */
static cJSON *pin(const struct service_call *call, const struct object *agent, const cJSON *entry,
                  struct error *err)
{
    if (has_type(entry, "advisor"))
        return multiagent_new_advisor(json_string(entry, "model", ""));
    if (is_self(entry, agent->id))
        return json_parse_text("{\"type\": \"self\"}");
    cJSON *member = agent_resolve_member(call, entry, err);
    cJSON *reference = member ? new_reference(member) : NULL;
    cJSON_Delete(member);
    return reference;
}

static int pin_roster(const struct service_call *call, struct object *agent, struct error *err)
{
    cJSON *roster = multiagent_roster(agent->data), *advisor = NULL;
    for (cJSON *entry = cJSON_GetArrayItem(roster, 0), *next; entry; entry = next) {
        cJSON *pinned = pin(call, agent, entry, err);
        next = entry->next;
        if (!pinned)
            return -1;
        cJSON_ReplaceItemViaPointer(roster, entry, pinned);
        if (has_type(pinned, "advisor") && advisor)
            return error_set(err, ERR_USAGE, "Keep one.", "the roster has two advisors");
        if (has_type(pinned, "advisor"))
            advisor = pinned;
    }
    if (advisor)
        cJSON_AddItemToArray(roster, cJSON_DetachItemViaPointer(roster, advisor));
    return 0;
}

/* The model chooses an agent by its name. */
static int check_names(const cJSON *agent, struct error *err)
{
    struct map seen = {0};
    const cJSON *entry;
    int result = 0;
    cJSON_ArrayForEach(entry, multiagent_roster(agent)) {
        const char *name = json_string(entry, "name", NULL);
        if (result == 0 && streq(name, ADVISOR_NAME))
            result = error_set(err, ERR_USAGE, "Rename it.", "the name %s is reserved", name);
        else if (result == 0 && name &&
                 (!map_add(&seen, name) || !map_add(&seen, json_string(entry, "id", ""))))
            result = error_set(err, ERR_USAGE, "List each agent once, each with a name of its own.",
                               "the roster has \"%s\" twice", name);
    }
    map_release(&seen, NULL);
    return result;
}

static bool starts_threads(const cJSON *agent)
{
    const cJSON *first = cJSON_GetArrayItem(multiagent_roster(agent), 0);
    return has_inline(agent) || (first && !has_type(first, "advisor"));
}

static int check_tools(const struct service_call *call, const cJSON *agent, struct error *err)
{
    const char *base = definition_base_agent(call->config, call->caller.user);
    const char *advisor = multiagent_advisor(agent);
    const cJSON *tool;
    if ((starts_threads(agent) || advisor) &&
        !roster_is_allowed(config_entry(call->config, "agents", base)))
        return error_set(err, ERR_DENIED, "Ask the operator for the tool " ROSTER_TOOL ".",
                         "subagents are not available on this server");
    cJSON_ArrayForEach(tool, json_get(agent, "tools")) {
        const char *name = json_string(tool, "name", "");
        if ((streq(name, ROSTER_TOOL) && starts_threads(agent)) ||
            (streq(name, ADVISOR_TOOL) && advisor))
            return error_set(err, ERR_USAGE, "Rename the custom tool.",
                             "it needs the tool name \"%s\"", name);
    }
    return advisor && !agent_find_model(call, advisor, err) ? -1 : 0;
}

cJSON *multiagent_thread_agent(const cJSON *agent)
{
    cJSON *copy = cJSON_Duplicate(agent, true);
    cJSON_DeleteItemFromObjectCaseSensitive(copy, "multiagent");
    cJSON_DeleteItemFromObjectCaseSensitive(copy, "metadata");
    return copy;
}

static int expand(const struct service_call *call, cJSON *agent, struct error *err)
{
    cJSON *roster = multiagent_roster(agent);
    for (cJSON *entry = cJSON_GetArrayItem(roster, 0), *next; entry; entry = next) {
        bool is_own = is_self(entry, json_string(agent, "id", ""));
        next = entry->next;
        if (!is_own && json_get(entry, "model"))
            continue;
        cJSON *member =
            is_own ? multiagent_thread_agent(agent) : agent_resolve_member(call, entry, err);
        if (!member)
            return -1;
        cJSON_ReplaceItemViaPointer(roster, entry, member);
    }
    return check_names(agent, err) < 0 ? -1 : check_tools(call, agent, err);
}

int multiagent_expand(const struct service_call *call, cJSON *agent, struct error *err)
{
    int result = expand(call, agent, err);
    if (result < 0)
        error_context(err, "multiagent");
    return result;
}

int multiagent_apply(const struct service_call *call, struct object *agent, struct error *err)
{
    const cJSON *given = cJSON_GetObjectItemCaseSensitive(call->params, "multiagent");
    if (given)
        merge(agent->data, given);
    if (given && (fill_in_defaults(agent->data, err) < 0 || pin_roster(call, agent, err) < 0)) {
        error_context(err, "multiagent");
        return -1;
    }
    cJSON *expanded = cJSON_Duplicate(agent->data, true);
    json_set_string(expanded, "id", agent->id);
    int result = multiagent_expand(call, expanded, err);
    cJSON_Delete(expanded);
    return result;
}

void multiagent_present(cJSON *shown)
{
    cJSON *roster = multiagent_roster(shown), *entry;
    cJSON_ArrayForEach(entry, roster) {
        if (has_type(entry, "self")) {
            cJSON_ReplaceItemViaPointer(roster, entry, new_reference(shown));
            return;
        }
    }
}

/* A member runs in the same environment, and with the same resources and vaults. */
static int define_member(const struct service_call *call, const struct object *session,
                         const cJSON *member, cJSON *entry, struct error *err)
{
    const cJSON *model = json_get(member, "model");
    const char *name = agent_find_model(call, json_string(model, "id", ""), err);
    struct object own = {0};
    if (!name)
        return -1;
    object_copy(&own, session);
    json_set(own.data, "agent", cJSON_Duplicate(member, true));
    json_set_string(entry, "model", name);
    json_set_string(entry, "effort", json_string(json_get(model, "effort"), "type", NULL));
    json_set(entry, "definition", session_define(call, &own, err));
    object_release(&own);
    return json_get(entry, "definition") ? 0 : -1;
}

static int define_roster(const struct service_call *call, const struct object *session,
                         cJSON *roster, struct error *err)
{
    const cJSON *agent = json_get(session->data, "agent"), *member;
    cJSON *agents = json_set(roster, "agents", cJSON_CreateArray());
    json_set_bool(roster, "has_inline", has_inline(agent));
    cJSON_ArrayForEach(member, multiagent_roster(agent)) {
        if (has_type(member, "advisor"))
            continue;
        cJSON *entry = json_push(agents);
        object_copy_given(entry, member, "name");
        object_copy_given(entry, member, "description");
        if (!is_self(member, json_string(agent, "id", "")) &&
            define_member(call, session, member, entry, err) < 0)
            return -1;
    }
    return 0;
}

int multiagent_define(const struct service_call *call, const struct object *session,
                      cJSON *definition, struct error *err)
{
    const cJSON *agent = json_get(session->data, "agent");
    if (multiagent_advisor(agent)) {
        const char *model = agent_find_model(call, multiagent_advisor(agent), err);
        if (!model)
            return -1;
        json_set_string(definition, "advisor", model);
    }
    if (!starts_threads(agent))
        return 0;
    return define_roster(call, session, json_set(definition, "roster", cJSON_CreateObject()), err);
}

int multiagent_check_prices(const struct config *config, const cJSON *definition, struct error *err)
{
    const cJSON *entry;
    cJSON_ArrayForEach(entry, json_get(json_get(definition, "roster"), "agents"))
        if (spec_check_prices(config, json_string(entry, "model", NULL), err) < 0)
            return -1;
    return spec_check_prices(config, json_string(definition, "advisor", NULL), err);
}
