#include "actors/mcp/credentials.h"

#include "config/placeholders.h"
#include "config/secret_cache.h"
#include "config/secret_scope.h"

static void release(void *body)
{
    struct mcp_credentials *credentials = body;
    cJSON_Delete(credentials->settings);
    free(credentials->user);
    list_release(&credentials->lines);
}

const struct topic mcp_credentials_topic = {"MCP server's secrets", release};

static int add_variables(struct list *lines, const cJSON *settings, const atomic_bool *cancelled,
                         struct error *err)
{
    const cJSON *variable;
    cJSON_ArrayForEach(variable, json_get(settings, "env")) {
        char *value = cJSON_IsString(variable) ? xstrdup(variable->valuestring)
                                               : secrets_read(variable, cancelled, err);
        if (!value) {
            error_context(err, "env.%s", variable->string);
            return -1;
        }
        list_take(lines, xformat("%s=%s", variable->string, value));
        free(value);
    }
    return 0;
}

/* Returns the key of the secret's entry that forbids requests to this server, or NULL. */
static const char *forbidding_key(const cJSON *settings)
{
    const cJSON *entry = json_get(settings, "secret_entry");
    if (!secret_allows_method(entry, "POST"))
        return "methods";
    return entry && !secret_allows_url(entry, json_string(settings, "url", "")) ? "paths" : NULL;
}

int mcp_credentials_fetch(void *body, const atomic_bool *cancelled, struct error *err)
{
    struct mcp_credentials *wanted = body;
    const cJSON *entry = json_get(wanted->settings, "secret_entry");
    const char *key = forbidding_key(wanted->settings);
    if (key)
        return error_set(err, ERR_DENIED, "The operator can add it there.",
                         "the \"%s\" of the secret \"%s\" do not allow a POST to the server's url",
                         key, json_string(wanted->settings, "secret", ""));
    char *secret = entry ? secrets_fetch(entry, cancelled, err) : NULL;
    if (entry && !secret) {
        error_context(err, "the secret \"%s\"", json_string(wanted->settings, "secret", ""));
        return -1;
    }
    placeholders_fill_headers(&wanted->lines, json_get(wanted->settings, "headers"), wanted->user,
                              secret);
    free(secret);
    return add_variables(&wanted->lines, wanted->settings, cancelled, err);
}

bool mcp_credentials_from_cache(const cJSON *settings, const char *user, struct list *lines)
{
    const cJSON *entry = json_get(settings, "secret_entry");
    char *secret = entry && !forbidding_key(settings) ? secrets_cached(entry) : NULL;
    if (json_get(settings, "env") || (entry && !secret))
        return false;
    list_release(lines);
    placeholders_fill_headers(lines, json_get(settings, "headers"), user, secret);
    free(secret);
    return true;
}
