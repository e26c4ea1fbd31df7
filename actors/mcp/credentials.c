#include "actors/mcp/credentials.h"

#include "actors/mcp/oauth.h"
#include "base/log.h"
#include "config/placeholders.h"
#include "config/secret_cache.h"
#include "config/secret_scope.h"
#include "store/audit.h"

static void release(void *body)
{
    struct mcp_credentials *credentials = body;
    cJSON_Delete(credentials->settings);
    free(credentials->user);
    list_release(&credentials->lines);
    free(credentials->rejected);
    free(credentials->token);
    cJSON_Delete(credentials->route);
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

static struct object *find_for_url(const struct objects *credentials, const char *url)
{
    for (size_t i = 0; i < credentials->count; i++) {
        const cJSON *auth = credential_auth(&credentials->items[i]);
        if (credential_urls_match(url, json_string(auth, "mcp_server_url", "")))
            return &credentials->items[i];
    }
    return NULL;
}

static int find_token(struct mcp_credentials *wanted, const struct outbound_origin *origin,
                      struct object *credential, struct error *err)
{
    struct outbound_request exchange = {0};
    if (!credential && wanted->rejected)
        return error_set(err, ERR_DENIED, "Add one for its URL to a vault of the session.",
                         "it asks for a credential (HTTP 401), and there is none");
    if (!credential)
        return 0;
    wanted->token = wanted->rejected
                        ? oauth_replace_token(origin, credential, wanted->rejected, &exchange, err)
                        : oauth_token(origin, credential, err);
    outbound_request_release(&exchange);
    if (!wanted->token)
        return -1;
    list_take(&wanted->lines, xformat("Authorization: Bearer %s", wanted->token));
    return 0;
}

static int fetch_for_user(struct mcp_credentials *wanted, const atomic_bool *cancelled,
                          struct error *err)
{
    const cJSON *settings = wanted->settings;
    const char *url = json_string(settings, "url", "");
    const struct outbound_origin origin = {.store = wanted->store,
                                           .job = log_current_job(),
                                           .who = AUDIT_MODEL,
                                           .rules = json_get(settings, "rules"),
                                           .cancelled = cancelled};
    struct objects all = {0};
    int result = vaults_list_credentials(wanted->store, json_string(settings, "account", ""),
                                         json_get(settings, "vaults"), &all, err);
    struct object *credential = find_for_url(&all, url);
    if (result == 0)
        wanted->route =
            outbound_find_route(&origin, "POST", url, credential ? credential->id : NULL, err);
    /* ERR_DENIED would mean that the server has refused the token. */
    if (!wanted->route && err->kind == ERR_DENIED)
        err->kind = ERR_FAILED;
    result = wanted->route ? find_token(wanted, &origin, credential, err) : -1;
    objects_release(&all);
    return result;
}

int mcp_credentials_fetch(void *body, const atomic_bool *cancelled, struct error *err)
{
    struct mcp_credentials *wanted = body;
    if (mcp_is_users_server(wanted->settings))
        return fetch_for_user(wanted, cancelled, err);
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
    if (json_get(settings, "env") || mcp_is_users_server(settings) || (entry && !secret))
        return false;
    list_release(lines);
    placeholders_fill_headers(lines, json_get(settings, "headers"), user, secret);
    free(secret);
    return true;
}
