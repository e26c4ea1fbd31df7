#include "actors/server/generation.h"

#include "actors/model/model.h"
#include "config/preset.h"

static void release_note(void *body)
{
    struct generation_note *note = body;
    free(note->path);
    generation_drop(note->generation);
}

const struct topic generation_topic = {"config", release_note};

static const cJSON *models_of(const struct generation *generation)
{
    return json_get(generation->config.root, "models");
}

/* A config with no models means the vendor's, by the names that its agents give. */
static int find_models(struct config *config, struct error *err)
{
    const cJSON *agent;
    cJSON_ArrayForEach(agent, json_get(config->root, "agents"))
        config_add_vendor_model(config, json_string(agent, "model", NULL));
    return cJSON_GetArraySize(json_get(config->root, "models")) ||
                   preset_choose_model(config, NULL, err)
               ? 0
               : -1;
}

int generation_read(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    struct generation_note *note = body;
    struct generation *generation = note->generation = generation_retain(NEW(struct generation));
    if (config_load(&generation->config, note->path, err) < 0 ||
        find_models(&generation->config, err) < 0)
        return -1;
    const cJSON *model;
    struct endpoint *endpoint = generation->endpoints =
        xcalloc((size_t)cJSON_GetArraySize(models_of(generation)), sizeof *endpoint);
    cJSON_ArrayForEach(model, models_of(generation))
        if (model_open(endpoint++, model, err) < 0)
            return -1;
    return 0;
}

int generation_start(struct generation *generation, struct actor *parent,
                     const struct services *shared, struct error *err)
{
    struct services *services = &generation->services;
    struct endpoint *endpoint = generation->endpoints;
    const cJSON *model;
    *services = *shared;
    services->config = &generation->config;
    services->models = (struct map){0};
    cJSON_ArrayForEach(model, models_of(generation)) {
        actor_id *id = NEW(actor_id);
        map_put(&services->models, model->string, id);
        if (!(*id = model_start(parent, endpoint++, err)))
            return -1;
    }
    return 0;
}

struct generation *generation_retain(struct generation *generation)
{
    generation->references++;
    return generation;
}

void generation_drop(struct generation *generation)
{
    if (!generation || --generation->references)
        return;
    MAP_EACH(item, &generation->services.models)
        actor_stop(*(actor_id *)item->value);
    map_release(&generation->services.models, free);
    for (int i = 0; generation->endpoints && i < cJSON_GetArraySize(models_of(generation)); i++)
        endpoint_release(&generation->endpoints[i]);
    free(generation->endpoints);
    config_release(&generation->config);
    free(generation);
}

double server_setting(const struct config *config, const char *key, double fallback)
{
    return json_number(json_get(config->root, "server"), key, fallback);
}

double server_user_setting(const struct config *config, const char *user, const char *key,
                           double fallback)
{
    const cJSON *server = json_get(config->root, "server");
    return json_number(json_get(json_get(server, "users"), user), key,
                       json_number(json_get(server, "each_user"), key, fallback));
}
