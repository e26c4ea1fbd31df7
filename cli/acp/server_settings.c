#include "cli/acp/server_settings.h"

#include <ctype.h>
#include <fnmatch.h>

#include "config/secret_cache.h"

/* It is the start of each tool's name. */
static void set_name(cJSON *settings, const char *given)
{
    char *name = xstrdup(*given ? given : "mcp");
    for (char *at = name; *at; at++)
        if (!isalnum((unsigned char)*at) && *at != '-')
            *at = '_';
    json_set_string(settings, "name", name);
    free(name);
}

/* Redacting every value would also hide paths and the like from the model. */
static void remember_if_secret(const char *name, const char *value)
{
    if (fnmatch("*@(key|token|secret|passw|auth|cookie|credential)*", name,
                FNM_EXTMATCH | FNM_CASEFOLD))
        return;
    const char *space = strchr(value, ' ');
    secrets_remember(value);
    if (space)
        secrets_remember(space + 1);
}

/* A name may have none of the characters in `not_in_name`, and likewise a value. */
static int set_pairs(cJSON *settings, const cJSON *server, const char *key, const char *not_in_name,
                     const char *not_in_value, struct error *err)
{
    const cJSON *pair;
    cJSON_ArrayForEach(pair, json_get(server, key)) {
        const char *name = json_string(pair, "name", ""), *value = json_string(pair, "value", NULL);
        if (!*name || !value || strpbrk(name, not_in_name) || strpbrk(value, not_in_value))
            return error_set(err, ERR_USAGE, NULL,
                             "one of its \"%s\" is not a valid name and value", key);
        if (!json_get(settings, key))
            json_set(settings, key, cJSON_CreateObject());
        json_set_string(json_get(settings, key), name, value);
        remember_if_secret(name, value);
    }
    return 0;
}

static int set_stdio(cJSON *settings, const cJSON *server, const char *folder, struct error *err)
{
    struct list command = {0};
    if (!*json_string(server, "command", ""))
        return error_set(err, ERR_USAGE, NULL, "it has no \"command\"");
    list_add(&command, json_string(server, "command", ""));
    json_strings(json_get(server, "args"), &command);
    json_set_strings(settings, "command", &command);
    json_set_string(settings, "folder", folder);
    list_release(&command);
    return set_pairs(settings, server, "env", "=", "", err);
}

static int set_http(cJSON *settings, const cJSON *server, struct error *err)
{
    const char *url = json_string(server, "url", "");
    if (!starts_with(url, "http://") && !starts_with(url, "https://"))
        return error_set(err, ERR_USAGE, NULL,
                         "its \"url\" does not start with http:// or https://");
    json_set_string(settings, "url", url);
    return set_pairs(settings, server, "headers", ": \r\n", "\r\n", err);
}

static int set_transport(cJSON *settings, const cJSON *server, const char *folder,
                         struct error *err)
{
    const char *type = json_string(server, "type", "stdio");
    if (streq(type, "stdio"))
        return set_stdio(settings, server, folder, err);
    if (streq(type, "http"))
        return set_http(settings, server, err);
    return error_set(err, ERR_USAGE, NULL, "only stdio and http are supported, not \"%.50s\"",
                     type);
}

cJSON *server_settings(const cJSON *server, const char *folder, struct error *err)
{
    cJSON *settings = cJSON_CreateObject();
    set_name(settings, json_string(server, "name", ""));
    if (set_transport(settings, server, folder, err) == 0)
        return settings;
    cJSON_Delete(settings);
    return NULL;
}
