#include "actors/job/project/known_secrets.h"

#include "actors/model/credentials.h"
#include "base/log.h"
#include "config/otel.h"
#include "config/secret_cache.h"

/* A secret that cannot be read is reported to the user where it is needed, so here it is only
 * logged. */
static void learn(const cJSON *source)
{
    struct error err;
    if (!cJSON_IsObject(source) || json_get(source, "command"))
        return;
    char *value = config_secret(source, NULL, &err);
    if (value)
        secrets_remember_part(source, "value", value);
    else
        log_failure(LOG_DEBUG, &err, "cannot search the project for a secret");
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
    struct error err;
    if (has_command(model) || has_command(json_get(model, "headers")))
        return;
    if (credentials_fetch(&credentials, model, NULL, &err) < 0)
        log_failure(LOG_DEBUG, &err, "cannot search the project for the key of the model %s",
                    model->string);
    credentials_release(&credentials);
}

void known_secrets_learn(const struct config *config)
{
    const cJSON *entry;
    secrets_learn(config);
    otel_learn_secrets();
    secrets_remember(getenv("ANTHROPIC_API_KEY"));
    secrets_remember(getenv("OPENAI_API_KEY"));
    secrets_remember(getenv("REINS_TOKEN"));
    learn(json_get(config->root, "encryption_key"));
    learn(json_get(json_get(json_get(config->root, "server"), "oidc"), "client_secret"));
    cJSON_ArrayForEach(entry, json_get(config->root, "models"))
        learn_model(entry);
    cJSON_ArrayForEach(entry, json_get(config->root, "tools")) {
        learn(json_get(entry, "password"));
        learn_each(json_get(entry, "passwords"));
        learn_each(json_get(entry, "env"));
    }
    cJSON_ArrayForEach(entry, json_get(config->root, "hooks"))
        learn(json_get(entry, "secret"));
    cJSON_ArrayForEach(entry, json_get(config->root, "webhooks")) {
        learn(json_get(entry, "secret"));
        learn(json_get(entry, "slack"));
    }
}

struct config known_secrets_copy_config(const struct config *config)
{
    static const char *const sections[] = {"secrets", "git",      "models",         "tools",
                                           "hooks",   "webhooks", "encryption_key", "server"};
    struct config copy = {.root = cJSON_CreateObject()};
    for (size_t i = 0; i < COUNT(sections); i++)
        json_set(copy.root, sections[i],
                 cJSON_Duplicate(json_get(config->root, sections[i]), true));
    return copy;
}

struct secret_finder known_secrets_finder(void)
{
    return (struct secret_finder){secrets_found_configured, secrets_max_length(),
                                  secrets_fingerprint()};
}
