#include "config/validate/platforms.h"

#include "config/validate/config.h"

#define BEDROCK_KEY_VARIABLE "AWS_BEARER_TOKEN_BEDROCK"
#define LOWER_HOST_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789-"

static const char *const credential_keys[] = {"key", "token", "aws_credentials"};

static int require_key(const cJSON *model, const char *key, const char *remedy, struct error *err)
{
    return json_get(model, key) ? 0 : error_set(err, ERR_USAGE, remedy, ": \"%s\" is missing", key);
}

/* The region becomes part of a host name, so it must not be able to select another host. */
static int check_region(const cJSON *model, const char *remedy, struct error *err)
{
    const char *region = json_string(model, "region", "");
    if (region[strspn(region, LOWER_HOST_LETTERS)])
        return error_set(err, ERR_USAGE, remedy, ".region: \"%.100s\" is not a region", region);
    return require_key(model, "region", remedy, err);
}

static int check_bedrock(const cJSON *model, struct error *err)
{
    return check_region(model, "Give the AWS region, such as \"us-east-1\".", err);
}

static int check_vertex(const cJSON *model, struct error *err)
{
    if (streq(json_string(model, "api", ""), "responses"))
        return error_set(err, ERR_USAGE, "Give \"anthropic\" for Claude, or \"chat\" for Gemini.",
                         ".api: reins does not use \"responses\" on Vertex AI");
    if (require_key(model, "project", "Give the id of the Google Cloud project.", err) < 0 ||
        check_region(model, "Give \"global\", or a region such as \"us-east5\".", err) < 0)
        return -1;
    /* A gateway may add the credentials itself. */
    if (json_get(model, "url") && !json_get(model, "key"))
        return 0;
    return require_key(model, "token",
                       "Vertex AI takes an access token, not a key. Add \"token\": {\"command\": "
                       "[\"gcloud\", \"auth\", \"print-access-token\"]}.",
                       err);
}

static int check_azure(const cJSON *model, struct error *err)
{
    const char *resource = json_string(model, "resource", "");
    const char *remedy =
        "Give the Azure resource's name as \"resource\", or its endpoint as \"url\".";
    if (resource[strspn(resource, LOWER_HOST_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZ")])
        return error_set(err, ERR_USAGE, remedy, ".resource: not the name of a resource");
    if (*resource && json_get(model, "url"))
        return error_set(err, ERR_USAGE, remedy, ": it has both \"resource\" and \"url\"");
    if (json_get(model, "api_version") && streq(json_string(model, "api", ""), "anthropic"))
        return error_set(err, ERR_USAGE, "Remove it.", ".api_version: Claude on Foundry has none");
    if (json_get(model, "api_version") && strstr(json_string(model, "url", ""), "api-version="))
        return error_set(err, ERR_USAGE, "Remove one of them.",
                         ".api_version: \"url\" has a version too");
    if (json_get(model, "url"))
        return 0;
    if (require_key(model, "resource", remedy, err) < 0)
        return -1;
    if (json_get(model, "token"))
        return 0;
    return require_key(model, "key",
                       "Give the resource's API key as \"key\", or an Entra token as \"token\".",
                       err);
}

static int check_direct(const cJSON *model, struct error *err)
{
    return rule_needs(model, "url", err);
}

static const struct platform_rule {
    const char *name;
    const char *keys[2]; /* the settings that only some platforms take */
    int (*check)(const cJSON *model, struct error *err);
} platforms[] = {
    {"", {NULL}, check_direct},
    {"bedrock", {"region", "aws_credentials"}, check_bedrock},
    {"bedrock-mantle", {"region", "aws_credentials"}, check_bedrock},
    {"vertex", {"region", "project"}, check_vertex},
    {"azure", {"resource", "api_version"}, check_azure},
};

static int reject_other_platforms_keys(const cJSON *model, const struct platform_rule *own,
                                       struct error *err)
{
    for (const struct platform_rule *other = platforms; other < platforms + COUNT(platforms);
         other++)
        for (size_t i = 0; i < COUNT(other->keys) && other->keys[i]; i++) {
            const char *key = other->keys[i];
            if (!json_get(model, key) || streq(key, own->keys[0]) || streq(key, own->keys[1]))
                continue;
            if (!*own->name)
                return error_set(err, ERR_USAGE,
                                 "Add \"platform\": \"bedrock\", \"vertex\" or \"azure\".",
                                 ".%s: only a model with a \"platform\" takes it", key);
            return error_set(err, ERR_USAGE, "Remove it.", ".%s: the platform %s does not take it",
                             key, own->name);
        }
    return 0;
}

static int count_credentials(const cJSON *model)
{
    int count = 0;
    for (size_t i = 0; i < COUNT(credential_keys); i++)
        count += json_get(model, credential_keys[i]) != NULL;
    return count;
}

int config_check_platform(const cJSON *model, struct error *err)
{
    const struct platform_rule *platform = platforms;
    for (size_t i = 0; i < COUNT(platforms); i++)
        if (streq(platforms[i].name, json_string(model, "platform", "")))
            platform = &platforms[i];
    if (reject_other_platforms_keys(model, platform, err) < 0 || platform->check(model, err) < 0)
        return -1;
    if (count_credentials(model) > 1)
        return error_set(err, ERR_USAGE, "Keep one of them.",
                         ": it has more than one of \"key\", \"token\" and \"aws_credentials\"");
    for (size_t i = 0; i < COUNT(credential_keys); i++)
        if (rule_check_secret(json_get(model, credential_keys[i]), credential_keys[i], err) < 0)
            return -1;
    return 0;
}

void config_add_bedrock_keys(const cJSON *models)
{
    const char *key = getenv(BEDROCK_KEY_VARIABLE);
    cJSON *model;
    cJSON_ArrayForEach(model, models)
        if (key && *key && starts_with(json_string(model, "platform", ""), "bedrock") &&
            !count_credentials(model))
            json_set_string(json_set(model, "key", cJSON_CreateObject()), "env",
                            BEDROCK_KEY_VARIABLE);
}
