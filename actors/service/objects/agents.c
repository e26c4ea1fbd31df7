#include "actors/service/objects/agents.h"

#include "actors/service/objects/multiagent.h"
#include "actors/service/objects/skills.h"
#include "actors/service/schedules/deployments.h"
#include "base/schema.h"
#include "config/definition.h"
#include "store/permissions.h"

#define MAX_AGENTS 10000
#define MAX_VERSIONS 10000

/* Several entries can have one provider's id, and the caller may be allowed only some of them. */
static const char *find_entry(const struct allowed_scope *scope, const cJSON *models,
                              const char *id)
{
    const cJSON *entry = json_get(models, id);
    const char *found = NULL;
    if (entry)
        return entry->string;
    cJSON_ArrayForEach(entry, models) {
        if (!streq(json_string(entry, "model", NULL), id))
            continue;
        found = entry->string;
        if (allowed_has(scope, ALLOWED_MODELS, found))
            break;
    }
    return found;
}

const char *agent_find_model(const struct service_call *call, const char *id, struct error *err)
{
    const cJSON *models = json_get(call->config->root, "models"), *entry;
    struct allowed_scope scope = call_allowed_scope(call, NULL);
    const char *name = find_entry(&scope, models, id);
    if (name)
        return allowed_check(&scope, ALLOWED_MODELS, name, err) == 0 ? name : NULL;
    struct list known = {0};
    cJSON_ArrayForEach(entry, models) {
        if (!allowed_has(&scope, ALLOWED_MODELS, entry->string))
            continue;
        list_add_once(&known, entry->string);
        list_add_once(&known, json_string(entry, "model", entry->string));
    }
    schema_unknown(err, "model", id, &known);
    list_release(&known);
    return NULL;
}

/* An update that gives no effort keeps the earlier one. */
static void set_model(cJSON *agent, const cJSON *given)
{
    const cJSON *effort = json_get(given, "effort");
    if (!effort)
        effort = json_get(json_get(agent, "model"), "effort");
    cJSON *model = cJSON_CreateObject();
    json_set_string(model, "id", json_string(given, "id", cJSON_GetStringValue(given)));
    json_set_string(model, "speed", "standard");
    if (effort)
        json_set_string(json_set(model, "effort", cJSON_CreateObject()), "type",
                        json_string(effort, "type", cJSON_GetStringValue(effort)));
    json_set(agent, "model", model);
}

static void set_text(cJSON *agent, const cJSON *params, const char *key)
{
    object_copy_given(agent, params, key);
    if (!*json_string(agent, key, ""))
        json_set(agent, key, NULL);
}

int agent_apply(const struct service_call *call, const cJSON *params, cJSON *agent,
                struct error *err)
{
    static const char *const lists[] = {"tools", "mcp_servers", "skills"};
    if (json_get(params, "name"))
        object_copy_given(agent, params, "name");
    set_text(agent, params, "description");
    set_text(agent, params, "system");
    for (size_t i = 0; i < COUNT(lists); i++) {
        object_copy_given(agent, params, lists[i]);
        object_set_default(agent, lists[i], "[]");
    }
    object_set_default(agent, "multiagent", "null");
    object_set_default(agent, "execution_identity", "{\"type\": \"service_account\"}");
    if (json_get(params, "model"))
        set_model(agent, json_get(params, "model"));
    const char *base = definition_base_agent(call->config, call->caller.user);
    if (permissions_check(call->store, call->config, &call->caller, base, NULL, err) < 0 ||
        !agent_find_model(call, json_string(json_get(agent, "model"), "id", ""), err))
        return -1;
    if (agent_skills_complete(call, agent, false, err) < 0)
        return -1;
    return toolsets_complete(call, agent, err);
}

static char *version_id(const char *agent, int64_t version)
{
    return xformat("%s/%lld", agent, (long long)version);
}

static void add_version(const struct service_call *call, struct object_change *change)
{
    const struct object *agent = &change->object;
    int64_t number = json_count(agent->data, "version", 0) + 1;
    json_set_number(agent->data, "version", (double)number);
    struct object *version = PUSH(change->added.items, change->added.count);
    object_init(version, call, &agent_version_kind, agent->id, "");
    free(version->id);
    version->id = version_id(agent->id, number);
    json_merge(version->data, agent->data);
}

static int prepare(struct service_call *call, struct object_change *change, struct error *err)
{
    cJSON *data = change->object.data;
    int64_t current = json_count(data, "version", 0);
    if (json_count(call->params, "version", current) != current)
        return error_set(err, ERR_CONFLICT, "Read the agent again, and repeat the update.",
                         "the agent is at version %lld by now", (long long)current);
    object_set_default(data, "metadata", "{}");
    if (agent_apply(call, call->params, data, err) < 0 ||
        multiagent_apply(call, &change->object, err) < 0)
        return -1;
    if (change->old && json_equal(data, change->old->data))
        return 0;
    if (change->old && call_check_storage(call, 0, err) < 0)
        return -1;
    if (current >= MAX_VERSIONS)
        return error_set(err, ERR_QUOTA, "Create a new agent.", "an agent has at most %d versions",
                         MAX_VERSIONS);
    add_version(call, change);
    return 0;
}

static int present(const struct service_call *call, const struct object *agent, cJSON *shown,
                   struct error *err)
{
    (void)call;
    (void)agent;
    (void)err;
    multiagent_present(shown);
    return 0;
}

/* A version is shown as the agent was then. */
static int present_version(const struct service_call *call, const struct object *version,
                           cJSON *shown, struct error *err)
{
    struct object agent = {0};
    cJSON *now = object_find(call, &agent_kind, version->parent, &agent, err) < 0
                     ? NULL
                     : object_show(call, &agent, err);
    static const char *const keys[] = {"id", "type", "created_at", "archived_at"};
    for (size_t i = 0; i < COUNT(keys); i++)
        object_copy_given(shown, now, keys[i]);
    multiagent_present(shown);
    int result = now ? 0 : -1;
    cJSON_Delete(now);
    object_release(&agent);
    return result;
}

const struct object_kind agent_kind = {.present = present,
                                       .type = "agent",
                                       .id_prefix = "agent",
                                       .max_count = MAX_AGENTS,
                                       .prepare = prepare,
                                       .write = deployments_follow_agent};
const struct object_kind agent_version_kind = {
    .type = "agent_version", .id_prefix = "", .parent = &agent_kind, .present = present_version};

int agent_find_version(const struct service_call *call, const char *agent, int64_t number,
                       struct object *version, struct error *err)
{
    char *id = version_id(agent, number);
    int result = object_find(call, &agent_version_kind, id, version, err);
    if (result < 0 && err->kind == ERR_NOT_FOUND)
        error_fill(err, ERR_NOT_FOUND, NULL, "the agent \"%s\" has no version %lld", agent,
                   (long long)number);
    free(id);
    return result;
}

/* With 0, reads the newest. */
static int find_version(const struct service_call *call, const struct object *agent, int64_t number,
                        struct object *version, struct error *err)
{
    if (number)
        return agent_find_version(call, agent->id, number, version, err);
    object_copy(version, agent);
    return 0;
}

int op_get_agent(struct service_call *call, struct error *err)
{
    struct object agent = {0}, version = {0};
    bool is_shown =
        object_find_target(call, &agent, err) == 0 &&
        find_version(call, &agent, json_count(call->params, "version", 0), &version, err) == 0 &&
        object_reply(call, &version, err) == 0;
    object_release(&agent);
    object_release(&version);
    return is_shown ? 0 : -1;
}

static cJSON *resolve(const struct service_call *call, const cJSON *reference, struct error *err)
{
    struct object agent = {0}, version = {0};
    const char *id = json_string(reference, "id", cJSON_GetStringValue(reference));
    cJSON *resolved = NULL;
    if (object_find_active(call, &agent_kind, id, &agent, err) == 0 &&
        find_version(call, &agent, json_count(reference, "version", 0), &version, err) == 0 &&
        agent_apply(call, reference, version.data, err) == 0 &&
        agent_skills_complete(call, version.data, true, err) == 0) {
        resolved = cJSON_Duplicate(version.data, true);
        cJSON_DeleteItemFromObjectCaseSensitive(resolved, "metadata");
        json_set_string(resolved, "id", id);
        json_set_string(resolved, "type", "agent");
    }
    object_release(&agent);
    object_release(&version);
    return resolved;
}

cJSON *agent_resolve(const struct service_call *call, const cJSON *reference, struct error *err)
{
    cJSON *agent = resolve(call, reference, err);
    if (agent && multiagent_expand(call, agent, err) == 0)
        return agent;
    cJSON_Delete(agent);
    return NULL;
}

cJSON *agent_resolve_member(const struct service_call *call, const cJSON *reference,
                            struct error *err)
{
    cJSON *agent = resolve(call, reference, err), *member = NULL;
    if (json_get(agent, "multiagent"))
        error_fill(err, ERR_USAGE, "Only one level of agents can delegate.",
                   "the agent \"%s\" has a multiagent of its own", json_string(agent, "id", ""));
    else if (agent)
        member = multiagent_thread_agent(agent);
    cJSON_Delete(agent);
    return member;
}
