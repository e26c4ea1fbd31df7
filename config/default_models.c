/* The models that are available with no config, given only a vendor's API key. */
#include "config/config.h"
#include "config/model_family.h"

enum { ANTHROPIC, OPENAI };

static const struct vendor {
    const char *key_variable, *url_variable, *url, *api;
} vendors[] = {
    [ANTHROPIC] = {"ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "https://api.anthropic.com/v1",
                   "anthropic"},
    [OPENAI] = {"OPENAI_API_KEY", "OPENAI_BASE_URL", "https://api.openai.com/v1", "responses"},
};

/* A vendor's first row is its default. Prices are the list prices of December 2026, in dollars per
 * million tokens. */
static const struct known_model {
    int vendor;
    const char *name;
    double input, cached, output;
} known_models[] = {
    {ANTHROPIC, "claude-opus-5-6", 4, 0.2, 20},
    {ANTHROPIC, "claude-opus-5-5", 4, 0.2, 20},
    {ANTHROPIC, "claude-opus-5", 5, 0.5, 25},
    {ANTHROPIC, "claude-opus-4-8", 5, 0.5, 25},
    {ANTHROPIC, "claude-opus-4-7", 5, 0.5, 25},
    {ANTHROPIC, "claude-opus-4-6", 5, 0.5, 25},
    {ANTHROPIC, "claude-opus-4-5", 5, 0.5, 25},
    {ANTHROPIC, "claude-sonnet-5-6", 2, 0.1, 10},
    {ANTHROPIC, "claude-sonnet-5-5", 2, 0.1, 10},
    {ANTHROPIC, "claude-sonnet-5", 2, 0.2, 10},
    {ANTHROPIC, "claude-sonnet-4-6", 3, 0.3, 15},
    {ANTHROPIC, "claude-sonnet-4-5", 3, 0.3, 15},
    {ANTHROPIC, "claude-haiku-5-5", 0.1, 0.01, 0.5},
    {ANTHROPIC, "claude-haiku-4-5", 1, 0.1, 5},
    {ANTHROPIC, "claude-fable-5-2", 8, 0.2, 40},
    {ANTHROPIC, "claude-fable-5-1", 10, 0.25, 50},
    {OPENAI, "gpt-6.3-astra", 8, 0.4, 40},
    {OPENAI, "gpt-6.2-astra", 8, 0.4, 40},
    {OPENAI, "gpt-6.2-sol", 2, 0.1, 10},
    {OPENAI, "gpt-6.1-sol", 2, 0.1, 10},
    {OPENAI, "gpt-6.1-terra", 1, 0.05, 5},
    {OPENAI, "gpt-6-luna", 0.1, 0.01, 0.5},
};

static const char *nonempty_env(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static int choose_vendor(const char *name)
{
    bool anthropic = nonempty_env(vendors[ANTHROPIC].key_variable),
         openai = nonempty_env(vendors[OPENAI].key_variable);
    if (anthropic && (!openai || !name || starts_with(name, "claude")))
        return ANTHROPIC;
    return openai ? OPENAI : -1;
}

static void set_endpoint(cJSON *model, int vendor, const char *name)
{
    const char *base = nonempty_env(vendors[vendor].url_variable);
    struct buf url = {0};
    buf_puts(&url, base ? base : vendors[vendor].url);
    buf_resize(&url, url.size - ends_with(url.data, "/"));
    if (vendor == ANTHROPIC && !ends_with(url.data, "/v1"))
        buf_puts(&url, "/v1");
    /* Most OpenAI-compatible servers support only the chat API. */
    bool needs_chat = vendor == OPENAI && !streq(url.data, vendors[vendor].url) &&
                      !(model_family(name)->traits & TRAIT_RESPONSES_ONLY);
    json_set_string(model, "api", needs_chat ? "chat" : vendors[vendor].api);
    json_set_string(model, "url", url.data);
    json_set_string(json_set(model, "key", cJSON_CreateObject()), "env",
                    vendors[vendor].key_variable);
    buf_release(&url);
}

static void set_price_and_limit(cJSON *model, const struct known_model *known)
{
    cJSON *price = json_set(model, "price", cJSON_CreateObject());
    /* With an explicit output limit, a budget knows how much to reserve for a request. */
    if (known->vendor == OPENAI)
        json_set_number(model, "max_output", 32000);
    json_set_number(price, "input", known->input);
    json_set_number(price, "cached", known->cached);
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
        if (name ? streq(name, known_models[i].name) : known_models[i].vendor == vendor)
            known = &known_models[i];
    name = known ? known->name : name;
    if (!models)
        models = json_set(config->root, "models", cJSON_CreateObject());
    if (json_get(models, name))
        return name;
    cJSON *model = json_set(models, name, cJSON_CreateObject());
    json_set_bool(model, "from_key", true);
    json_set_string(model, "model", name);
    set_endpoint(model, vendor, name);
    if (known)
        set_price_and_limit(model, known);
    return name;
}

void config_add_known_models(struct config *config)
{
    for (size_t i = 0; i < COUNT(known_models); i++)
        if (nonempty_env(vendors[known_models[i].vendor].key_variable))
            config_add_vendor_model(config, known_models[i].name);
}
