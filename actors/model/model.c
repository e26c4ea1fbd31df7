#include "actors/model/model.h"

static void release_call(void *body)
{
    struct model_call *call = body;
    request_release(&call->request);
    cJSON_Delete(call->reply);
}

static void release_news(void *body)
{
    struct model_news *news = body;
    free(news->text);
    free(news->trouble);
    cJSON_Delete(news->wasted);
}

const struct topic model_ask = {"model", release_call}, model_news = {"model news", release_news};

actor_id model_spawn(struct actor *parent, const cJSON *model, struct error *err)
{
    bool replays = same(json_string(model, "api", ""), "replay");
    actor_id id = (replays ? replay_spawn : provider_spawn)(parent, model, err);
    if (!id) {
        error_context(err, "model %s", model->string);
        err->kind = ERR_USAGE;
    }
    return id;
}
