/* The models that a vendor's key alone gives. */
#include "config/config.h"

enum { ANTHROPIC, OPENAI };

static const struct vendor {
    const char *key, *base, *url, *api;
} vendors[] = {
    [ANTHROPIC] = {"ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "https://api.anthropic.com/v1",
                   "anthropic"},
    [OPENAI] = {"OPENAI_API_KEY", "OPENAI_BASE_URL", "https://api.openai.com/v1", "responses"},
};

/* A vendor's first row is its default. Prices are its list prices of December 2026. */
static const struct known_model {
    int vendor;
    const char *name;
    double context, input, cached, cache_write, output;
} known_models[] = {
    {ANTHROPIC, "claude-opus-5-6", 1000000, 4, 0.2, 5, 20},
    {ANTHROPIC, "claude-sonnet-5-6", 1000000, 2, 0.1, 2.5, 10},
    /* Longer requests cost more, so the window ends where these prices do. */
    {OPENAI, "gpt-6.3-astra", 272000, 8, 0.4, 10, 40},
    {OPENAI, "gpt-6.2-sol", 272000, 2, 0.1, 2.5, 10},
};

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static int choose_vendor(const char *name)
{
    bool anthropic = variable(vendors[ANTHROPIC].key), openai = variable(vendors[OPENAI].key);
    if (anthropic && (!openai || !name || starts_with(name, "claude")))
        return ANTHROPIC;
    return openai ? OPENAI : -1;
}

static void set_endpoint(cJSON *model, int vendor)
{
    const char *base = variable(vendors[vendor].base);
    struct buf url = {0};
    buf_puts(&url, base ? base : vendors[vendor].url);
    buf_resize(&url, url.size - ends_with(url.data, "/"));
    if (vendor == ANTHROPIC && !ends_with(url.data, "/v1"))
        buf_puts(&url, "/v1");
    /* What stands in for OpenAI speaks chat; OpenAI's own models take tools only by responses. */
    bool stands_in = vendor == OPENAI && !same(url.data, vendors[vendor].url);
    json_set_string(model, "api", stands_in ? "chat" : vendors[vendor].api);
    json_set_string(model, "url", url.data);
    json_set_string(json_set(model, "key", cJSON_CreateObject()), "env", vendors[vendor].key);
    buf_release(&url);
}

static void set_figures(cJSON *model, const struct known_model *known)
{
    cJSON *price = json_set(model, "price", cJSON_CreateObject());
    json_set_number(model, "context", known->context);
    json_set_number(model, "max_output", 32000);
    json_set_number(price, "input", known->input);
    json_set_number(price, "cached", known->cached);
    json_set_number(price, "cache_write", known->cache_write);
    json_set_number(price, "output", known->output);
}

const char *config_add_vendor_model(struct config *config, const char *name)
{
    cJSON *models = json_get(config->root, "models");
    int vendor = choose_vendor(name);
    if (vendor < 0 || (models && models->child && !json_get(models->child, "from_key")))
        return NULL;
    const struct known_model *known = NULL;
    for (size_t i = 0; !known && i < COUNT(known_models); i++)
        if (name ? same(name, known_models[i].name) : known_models[i].vendor == vendor)
            known = &known_models[i];
    name = known ? known->name : name;
    if (!models)
        models = json_set(config->root, "models", cJSON_CreateObject());
    if (json_get(models, name))
        return name;
    cJSON *model = json_set(models, name, cJSON_CreateObject());
    json_set_bool(model, "from_key", true);
    json_set_string(model, "model", name);
    set_endpoint(model, vendor);
    if (known)
        set_figures(model, known);
    return name;
}
