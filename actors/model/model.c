#include "actors/model/model.h"

#include "actors/model/endpoint.h"

static void release_call(void *body)
{
    struct model_call *call = body;
    request_release(&call->request);
    cJSON_Delete(call->reply);
}

static void release_event(void *body)
{
    struct model_event *event = body;
    free(event->text);
    free(event->thinking);
    free(event->warning);
    cJSON_Delete(event->wasted_usage);
}

static void release_pause(void *body)
{
    free(((struct model_pause *)body)->model_name);
}

const struct topic model_listen = {"listen", NULL}, model_pause = {"pause", release_pause};
const struct topic model_ask = {"model", release_call},
                   model_event = {"model event", release_event};

static int name_model_in_error(const struct model_config *model, struct error *err)
{
    error_context(err, "model %s", model->name);
    err->kind = ERR_USAGE;
    return -1;
}

int model_open(struct endpoint *endpoint, const cJSON *entry, struct error *err)
{
    *endpoint = (struct endpoint){.model = model_config_parse(entry)};
    if (endpoint->model.api != MODEL_API_REPLAY && endpoint_open(endpoint, entry, err) < 0)
        return name_model_in_error(&endpoint->model, err);
    return 0;
}

actor_id model_start(struct actor *parent, struct endpoint *endpoint, struct error *err)
{
    if (endpoint->model.api != MODEL_API_REPLAY)
        return provider_spawn(parent, endpoint);
    actor_id id = replay_spawn(parent, &endpoint->model, err);
    if (!id)
        name_model_in_error(&endpoint->model, err);
    return id;
}

actor_id model_spawn(struct actor *parent, const cJSON *entry, struct error *err)
{
    struct endpoint endpoint;
    actor_id id = 0;
    if (model_open(&endpoint, entry, err) == 0)
        id = model_start(parent, &endpoint, err);
    endpoint_release(&endpoint);
    return id;
}
