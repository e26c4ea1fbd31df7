#include "actors/job/turn/model_choice.h"

#include "actors/job/actor_map.h"
#include "actors/job/internal.h"
#include "config/allowed.h"

cJSON *model_choice_event(const struct job *job, const char *model)
{
    const cJSON *entry = config_entry(job->services->config, "models", model);
    cJSON *event = cJSON_CreateObject();
    json_set_string(event, "model", model);
    json_set_string(event, "model_name", json_string(entry, "model", "replay"));
    return event;
}

void model_choice_record(struct job *job, const char *model)
{
    const struct job_state *state = &job->state;
    if (streq(model, state->model) && streq(model, state->spec.model) && !state->next_model)
        return;
    cJSON *event = model_choice_event(job, model);
    json_set_bool(event, "chosen", true);
    if (!actor_map_get(&job->services->models, model))
        json_set_bool(event, "later", true);
    job_record(job, EVENT_MODEL, event);
}

void model_choice_catch_up(struct job *job)
{
    char *model = xstrdup(job->state.next_model);
    if (model && actor_map_get(&job->services->models, model))
        model_choice_record(job, model);
    free(model);
}

static struct allowed_scope scope_of(const struct job *job)
{
    return (struct allowed_scope){job->services->config, &job->owner_groups,
                                  job_spec_project_entry(&job->state.spec)};
}

int model_choice_check(const struct job *job, struct error *err)
{
    struct allowed_scope scope = scope_of(job);
    if (allowed_check(&scope, ALLOWED_AGENTS, job_spec_agent(&job->state.spec), err) < 0)
        return -1;
    if (job->request->budgets.count &&
        spec_check_prices(job->services->config, job->state.model, err) < 0)
        return -1;
    return allowed_check(&scope, ALLOWED_MODELS, job->state.model, err);
}

const char *model_choice_fallback(const struct job *job)
{
    const cJSON *models = json_get(job->services->config->root, "models");
    struct allowed_scope scope = scope_of(job);
    const char *name = job->state.model;
    for (int left = cJSON_GetArraySize(models); left; left--) {
        name = json_string(json_get(models, name), "fallback", NULL);
        if (!name || allowed_has(&scope, ALLOWED_MODELS, name))
            return name;
    }
    return NULL;
}
