#include "actors/job/turn/model_choice.h"

#include "actors/job/actor_map.h"
#include "actors/job/internal.h"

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
