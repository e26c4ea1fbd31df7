#include "actors/job/project/known_secrets.h"

#include "actors/model/credentials.h"
#include "config/secret_cache.h"

static void learn(const cJSON *source)
{
    struct error unreadable; /* reported where the secret is used */
    if (!cJSON_IsObject(source) || json_get(source, "command"))
        return;
    char *value = config_secret(source, NULL, &unreadable);
    if (value)
        secrets_remember_part(source, "value", value);
    free(value);
}

static void learn_each(const cJSON *sources)
{
    const cJSON *source;
    cJSON_ArrayForEach(source, sources)
        learn(source);
}

static bool has_command(const cJSON *settings)
{
    const cJSON *setting;
    cJSON_ArrayForEach(setting, settings)
        if (cJSON_IsObject(setting) && json_get(setting, "command"))
            return true;
    return false;
}

static void learn_model(const cJSON *model)
{
    struct credentials credentials;
    struct error unreadable;
    if (has_command(model) || has_command(json_get(model, "headers")))
        return;
    credentials_fetch(&credentials, model, NULL, &unreadable);
    credentials_release(&credentials);
}

void known_secrets_learn(const struct config *config)
{
    const cJSON *entry;
    secrets_learn(config);
    secrets_remember(getenv("ANTHROPIC_API_KEY"));
    secrets_remember(getenv("OPENAI_API_KEY"));
    secrets_remember(getenv("REINS_TOKEN"));
    cJSON_ArrayForEach(entry, json_get(config->root, "models"))
        learn_model(entry);
    cJSON_ArrayForEach(entry, json_get(config->root, "tools")) {
        learn(json_get(entry, "password"));
        learn_each(json_get(entry, "passwords"));
        learn_each(json_get(entry, "env"));
    }
    cJSON_ArrayForEach(entry, json_get(config->root, "hooks"))
        learn(json_get(entry, "secret"));
    cJSON_ArrayForEach(entry, json_get(config->root, "webhooks"))
        learn(json_get(entry, "secret"));
}

struct config known_secrets_copy_config(const struct config *config)
{
    static const char *const sections[] = {"secrets", "git",   "models",
                                           "tools",   "hooks", "webhooks"};
    struct config copy = {.root = cJSON_CreateObject()};
    for (size_t i = 0; i < COUNT(sections); i++)
        json_set(copy.root, sections[i],
                 cJSON_Duplicate(json_get(config->root, sections[i]), true));
    return copy;
}

struct secret_finder known_secrets_finder(void)
{
    return (struct secret_finder){secrets_found, secrets_fingerprint()};
}
