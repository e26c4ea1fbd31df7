#include "actors/scheduler/config_snapshot.h"

#include "actors/model/model.h"
#include "config/resolved_agent.h"

static void release_note(void *body)
{
    struct config_snapshot_note *note = body;
    free(note->path);
    config_snapshot_drop(note->config_snapshot);
}

const struct topic config_snapshot_topic = {"config", release_note};

static const cJSON *models_of(const struct config_snapshot *config_snapshot)
{
    return json_get(config_snapshot->config.root, "models");
}

/* If a config lists no models, its agents name models of a vendor. */
static int find_models(struct config *config, struct error *err)
{
    const cJSON *agent;
    cJSON_ArrayForEach(agent, json_get(config->root, "agents"))
        config_add_vendor_model(config, json_string(agent, "model", NULL));
    if (cJSON_GetArraySize(json_get(config->root, "models")))
        return 0;
    return agent_config_choose_model(config, &(struct job_spec){0}, err) ? 0 : -1;
}

int config_snapshot_read(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    struct config_snapshot_note *note = body;
    note->config_snapshot = config_snapshot_retain(NEW(struct config_snapshot));
    struct config_snapshot *config_snapshot = note->config_snapshot;
    if (config_load(&config_snapshot->config, note->path, err) < 0 ||
        find_models(&config_snapshot->config, err) < 0)
        return -1;
    const cJSON *model;
    config_snapshot->endpoints =
        xcalloc((size_t)cJSON_GetArraySize(models_of(config_snapshot)), sizeof(struct endpoint));
    struct endpoint *endpoint = config_snapshot->endpoints;
    cJSON_ArrayForEach(model, models_of(config_snapshot))
        if (model_open(endpoint++, model, err) < 0)
            return -1;
    return 0;
}

int config_snapshot_start(struct config_snapshot *config_snapshot, struct actor *parent,
                          const struct services *shared, struct error *err)
{
    struct services *services = &config_snapshot->services;
    struct endpoint *endpoint = config_snapshot->endpoints;
    const cJSON *model;
    *services = *shared;
    services->config = &config_snapshot->config;
    services->models = (struct map){0};
    cJSON_ArrayForEach(model, models_of(config_snapshot)) {
        actor_id *id = NEW(actor_id);
        map_put(&services->models, model->string, id);
        *id = model_start(parent, endpoint++, err);
        if (!*id)
            return -1;
    }
    return 0;
}

struct config_snapshot *config_snapshot_retain(struct config_snapshot *config_snapshot)
{
    config_snapshot->references++;
    return config_snapshot;
}

void config_snapshot_drop(struct config_snapshot *config_snapshot)
{
    if (!config_snapshot || --config_snapshot->references)
        return;
    MAP_EACH(item, &config_snapshot->services.models)
        actor_stop(*(actor_id *)item->value);
    map_release(&config_snapshot->services.models, free);
    for (int i = 0;
         config_snapshot->endpoints && i < cJSON_GetArraySize(models_of(config_snapshot)); i++)
        endpoint_release(&config_snapshot->endpoints[i]);
    free(config_snapshot->endpoints);
    config_release(&config_snapshot->config);
    free(config_snapshot);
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
