#include "actors/model/model.h"

#include "actors/model/endpoint.h"

static void release_call(void *body)
{
    struct model_call *call = body;
    request_release(&call->request);
    cJSON_Delete(call->reply);
}

static void release_news(void *body)
{
    struct model_event *news = body;
    free(news->text);
    free(news->thinking);
    free(news->trouble);
    cJSON_Delete(news->wasted);
}

static void release_pause(void *body)
{
    free(((struct model_pause *)body)->entry);
}

const struct topic model_listen = {"listen", NULL}, model_pause = {"pause", release_pause};
const struct topic model_ask = {"model", release_call}, model_event = {"model news", release_news};

static bool replays(const cJSON *model)
{
    return streq(json_string(model, "api", ""), "replay");
}

static int blame(const cJSON *model, struct error *err)
{
    error_context(err, "model %s", model->string);
    err->kind = ERR_USAGE;
    return -1;
}

int model_open(struct endpoint *endpoint, const cJSON *model, struct error *err)
{
    *endpoint = (struct endpoint){.model = model};
    return replays(model) || endpoint_open(endpoint, model, err) == 0 ? 0 : blame(model, err);
}

actor_id model_start(struct actor *parent, struct endpoint *endpoint, struct error *err)
{
    const cJSON *model = endpoint->model;
    actor_id id =
        replays(model) ? replay_spawn(parent, model, err) : provider_spawn(parent, endpoint);
    if (!id)
        blame(model, err);
    return id;
}

actor_id model_spawn(struct actor *parent, const cJSON *model, struct error *err)
{
    struct endpoint endpoint;
    actor_id id = model_open(&endpoint, model, err) < 0 ? 0 : model_start(parent, &endpoint, err);
    endpoint_release(&endpoint);
    return id;
}
