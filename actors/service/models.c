/* Which agents and models a caller may use. */
#include "actors/service/internal.h"
#include "config/resolved_agent.h"
#include "store/job/spec.h"

const char *call_find_model(const struct service_call *call, const struct job_spec *spec,
                            struct error *err)
{
    /* The operator may also name a vendor's model that the config does not list. */
    if (call_is_operator(call))
        return agent_config_choose_model(call->local->config, spec, err);
    return agent_config_find_model(call->config, spec, err);
}

struct allowed_scope call_allowed_scope(const struct service_call *call, const char *project)
{
    return (struct allowed_scope){call->config, &call->caller.groups, project};
}

int call_check_allowed(const struct service_call *call, const struct caller *owner,
                       const cJSON *job, struct error *err)
{
    const char *project = json_get(job, "uploaded") ? NULL : json_string(job, "project", NULL);
    struct allowed_scope scope = {call->config, &owner->groups,
                                  json_string(job, "project_entry", project)};
    return allowed_check_job(&scope, json_string(job, "agent", "default"),
                             json_string(job, "model_entry", NULL), err);
}

static int check_prices(const struct service_call *call, const struct job_spec *spec,
                        const char *model, struct error *err)
{
    struct agent_config agent;
    if (agent_config_resolve(&agent, call->config, spec, err) < 0)
        return -1;
    bool needs_prices = agent.limits.has_usd_amount;
    agent_config_release(&agent);
    return needs_prices ? spec_check_prices(call->config, model, err) : 0;
}

int call_check_new_model(struct service_call *call, struct error *err)
{
    const struct job_spec spec = {.agent = (char *)json_string(call->job, "agent", NULL),
                                  .model = (char *)param_text(call, "model")};
    if (!spec.model)
        return 0;
    if (call_prepare_run(call, false, err) < 0)
        return -1;
    const char *model = call_find_model(call, &spec, err);
    if (!model || check_prices(call, &spec, model, err) < 0 ||
        call_check_quotas(call, model, INT64_MAX, err) < 0)
        return -1;
    json_set_string(call->job, "model_entry", model);
    return 0;
}

int op_list_models(struct service_call *call, struct error *err)
{
    (void)err;
    const cJSON *entry;
    struct error no_default;
    const struct job_spec spec = {.agent = (char *)param_text(call, "agent")};
    struct allowed_scope scope = call_allowed_scope(call, param_text(call, "project"));
    const char *usual = call_find_model(call, &spec, &no_default);
    json_set_string(call->reply, "default",
                    usual && allowed_has(&scope, ALLOWED_MODELS, usual) ? usual : NULL);
    if (call_is_operator(call))
        config_add_known_models(call->local->config);
    cJSON *models = json_set(call->reply, "models", cJSON_CreateArray());
    cJSON_ArrayForEach(entry, json_get(call->config->root, "models")) {
        if (!allowed_has(&scope, ALLOWED_MODELS, entry->string))
            continue;
        cJSON *model = json_push(models);
        json_set_string(model, "name", entry->string);
        json_set_string(model, "model", json_string(entry, "model", "replay"));
        json_set_bool(model, "images", json_bool(entry, "images", true));
    }
    return 0;
}
