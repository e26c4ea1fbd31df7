#include "store/vaults.h"

#include <curl/curl.h>
#include <unistd.h>

#include "base/clock.h"
#include "config/url_host.h"

#define LOCK_TIMEOUT_S 30
#define LOCK_STEP_US 5000

int vaults_list_credentials(struct store *store, const char *account, const cJSON *vault_ids,
                            struct objects *credentials, struct error *err)
{
    const cJSON *id;
    cJSON_ArrayForEach(id, vault_ids) {
        const struct object_filter filter = {.owner = account,
                                             .type = CREDENTIAL_TYPE,
                                             .parent = id->valuestring,
                                             .is_oldest_first = true};
        if (objects_list(store, &filter, credentials, err) < 0)
            return -1;
    }
    return 0;
}

cJSON *credential_auth(const struct object *credential)
{
    return json_get(credential->data, "auth");
}

bool credential_is(const struct object *credential, const char *type)
{
    return streq(json_string(credential_auth(credential), "type", NULL), type);
}

static char *normalize_url(const char *url)
{
    struct url_host target;
    if (!url_host_parse(&target, url))
        return NULL;
    char *path = NULL, *query = NULL;
    CURLU *parts = curl_url();
    curl_url_set(parts, CURLUPART_URL, url, 0);
    curl_url_get(parts, CURLUPART_PATH, &path, 0);
    curl_url_get(parts, CURLUPART_QUERY, &query, 0);
    int size = (int)strlen(or_empty(path)) - ends_with(or_empty(path), "/");
    char *normal = xformat("%d %s %d %.*s?%s", target.is_secure, target.host, target.port, size,
                           or_empty(path), or_empty(query));
    curl_free(path);
    curl_free(query);
    curl_url_cleanup(parts);
    return normal;
}

bool credential_urls_match(const char *one, const char *other)
{
    char *first = normalize_url(one), *second = normalize_url(other);
    bool is_match = first && streq(first, second);
    free(first);
    free(second);
    return is_match;
}

void credential_list_hosts(const struct object *credential, struct list *rules)
{
    const cJSON *networking = json_get(credential_auth(credential), "networking"), *host;
    if (streq(json_string(networking, "type", ""), "unrestricted"))
        list_add(rules, "*:*");
    cJSON_ArrayForEach(host, json_get(networking, "allowed_hosts"))
        list_take(rules, xformat("%s:*", host->valuestring));
}

cJSON *credential_broker_entry(const struct object *credential)
{
    const cJSON *auth = credential_auth(credential);
    const cJSON *location = json_get(auth, "injection_location");
    struct list hosts = {0};
    cJSON *entry = cJSON_CreateObject();
    credential_list_hosts(credential, &hosts);
    json_set(entry, "stored", stored_secret_reference(credential, "secret_value"));
    json_set_string(entry, "as", json_string(auth, "secret_name", ""));
    json_set_strings(entry, "hosts", &hosts);
    json_set_bool(entry, "in_headers", json_bool(location, "header", false));
    json_set_bool(entry, "in_body", json_bool(location, "body", false));
    list_release(&hosts);
    return entry;
}

static char *lock_key(const char *account, const char *id)
{
    return xformat("/vault/%s/%.100s", or_empty(account), id);
}

int vaults_lock(struct store *store, const char *account, const char *id,
                const atomic_bool *cancelled, struct error *err)
{
    double deadline = clock_steady() + LOCK_TIMEOUT_S;
    char *key = lock_key(account, id);
    int result = 0;
    while (result == 0 && !store_lock(store, key)) {
        if (cancelled && *cancelled)
            result = error_set(err, ERR_CANCELLED, NULL, "cancelled");
        else if (clock_steady() > deadline)
            result = error_set(err, ERR_UNAVAILABLE, "Try again.", "%.100s is still in use", id);
        else
            usleep(LOCK_STEP_US);
    }
    free(key);
    return result;
}

void vaults_unlock(struct store *store, const char *account, const char *id)
{
    char *key = lock_key(account, id);
    store_unlock(store, key);
    free(key);
}
