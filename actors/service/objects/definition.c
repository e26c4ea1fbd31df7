/* Turns a session's agent, environment and resources into what its job runs with. */
#include "config/definition.h"
#include "actors/service/objects/agents.h"
#include "actors/service/objects/multiagent.h"
#include "actors/service/objects/network.h"
#include "actors/service/objects/resources.h"
#include "actors/service/objects/sessions.h"
#include "actors/service/objects/skills.h"

static cJSON *define_agent(const cJSON *agent)
{
    cJSON *definition = cJSON_CreateObject();
    json_set_string(definition, "name", json_string(agent, "name", ""));
    json_set_string(definition, "prompt", json_string(agent, "system", ""));
    toolsets_define(agent, definition);
    /* Even when it is empty, this keeps the job from its owner's /memories. */
    json_set(definition, "memory_stores", cJSON_CreateArray());
    network_tools_define_servers(agent, definition);
    return definition;
}

cJSON *session_define(const struct service_call *call, const struct object *session,
                      struct error *err)
{
    cJSON *definition = define_agent(json_get(session->data, "agent"));
    environment_define(json_get(session->data, "_environment"), definition);
    json_set(definition, "vaults", cJSON_Duplicate(json_get(session->data, "vault_ids"), true));
    if (agent_skills_define(call, json_get(session->data, "agent"), definition, err) == 0 &&
        resources_define(call, session, definition, err) == 0 &&
        multiagent_define(call, session, definition, err) == 0)
        return definition;
    cJSON_Delete(definition);
    return NULL;
}

int session_resolve_agent(const struct service_call *call, cJSON *definition,
                          struct agent_config *agent, struct error *err)
{
    struct job_spec borrowed = {.owner = call->caller.user,
                                .agent =
                                    (char *)definition_base_agent(call->config, call->caller.user),
                                .definition = definition};
    return agent_config_resolve(agent, call->config, &borrowed, err);
}

int session_redefine(const struct service_call *call, struct object_change *change,
                     struct error *err)
{
    cJSON *definition = session_define(call, &change->object, err);
    if (!definition)
        return -1;
    cJSON *settings = cJSON_CreateObject();
    json_set(settings, "definition", definition);
    inbox_batch_add_json(&change->mail, INBOX_SETTINGS, settings);
    cJSON_Delete(settings);
    return 0;
}
