#include "actors/broker/connect_setup.h"

#include <netdb.h>

#include "actors/broker/ca.h"
#include "base/log.h"
#include "config/secret_cache.h"
#include "store/vaults.h"

#define MAX_ADDRESSES 8

static void release(void *body)
{
    struct connect_setup *setup = body;
    cJSON_Delete(setup->settings);
    free(setup->job);
    list_release(&setup->secrets);
    list_release(&setup->addresses);
    upstream_release(&setup->proxy);
    list_release(&setup->values);
    SSL_free(setup->client_tls);
    SSL_free(setup->server_tls);
}

const struct topic connect_setup_topic = {"connection setup", release};

/* Returns the name to look up for `host`, which the VM's "resolve" setting may override. */
static const char *name_to_resolve(const cJSON *settings, const char *host)
{
    const cJSON *item;
    char name[MAX_HOST];
    cJSON_ArrayForEach(item, json_get(settings, "resolve"))
        if (host_normalize(name, item->string, strlen(item->string)) && streq(name, host))
            return item->valuestring;
    return host;
}

static int look_up(const char *host, const char *name, struct list *addresses, struct error *err)
{
    struct addrinfo *found = NULL;
    int problem = getaddrinfo(name, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    for (struct addrinfo *at = problem ? NULL : found; at; at = at->ai_next) {
        char text[NI_MAXHOST], address[MAX_HOST];
        if (!getnameinfo(at->ai_addr, at->ai_addrlen, text, sizeof text, NULL, 0, NI_NUMERICHOST) &&
            host_normalize(address, text, strlen(text)))
            list_add_once(addresses, address);
    }
    if (!problem)
        freeaddrinfo(found);
    if (addresses->count)
        return 0;
    return error_set(err, ERR_UNAVAILABLE, "Check the name.", "cannot find %s: %s", host,
                     problem ? gai_strerror(problem) : "it has no address");
}

static int check_address(const struct connect_setup *setup, const char *address, struct error *err)
{
    return allowlist_check_address(setup->settings, setup->in_setup, &setup->target, address, err);
}

static int keep_allowed_addresses(struct connect_setup *setup, const struct list *found,
                                  struct error *err)
{
    for (size_t i = 0; i < found->count && setup->addresses.count < MAX_ADDRESSES; i++)
        if (check_address(setup, found->items[i], err) == 0)
            list_add(&setup->addresses, found->items[i]);
    return setup->addresses.count ? 0 : -1;
}

/* The proxy may choose any of the server's addresses, so the rules must allow all of them. */
static int resolve_proxy(struct connect_setup *setup, const struct list *found, struct error *err)
{
    const struct upstream *proxy = &setup->proxy;
    for (size_t i = 0; i < found->count; i++)
        if (check_address(setup, found->items[i], err) < 0)
            return -1;
    if (look_up(proxy->host, proxy->host, &setup->addresses, err) == 0)
        return 0;
    error_remedy(err, "The operator can check %s.", proxy->variable);
    return -1;
}

/* Behind a proxy, a failed lookup is no error, because often only the proxy can resolve names. */
static int resolve(struct connect_setup *setup, struct error *err)
{
    const char *host = setup->target.host;
    struct list found = {0};
    if (upstream_find(&setup->target, &setup->proxy, err) < 0)
        return -1;
    int result = look_up(host, name_to_resolve(setup->settings, host), &found, err);
    if (*setup->proxy.host)
        result = resolve_proxy(setup, &found, err);
    else if (result == 0)
        result = keep_allowed_addresses(setup, &found, err);
    list_release(&found);
    return result;
}

/* The error for the VM leaves out the cause, which may quote the output of a secret's command. */
static char *fetch_configured(const cJSON *entry, const atomic_bool *cancelled, struct error *err)
{
    char *value = secrets_fetch(entry, cancelled, err);
    if (value)
        return value;
    log_warn("the broker cannot fetch the secret \"%s\"; `reins check` shows why", entry->string);
    error_fill(err, ERR_UNAVAILABLE, "The operator can see why with `reins check`.",
               "the secret \"%s\" is unavailable", entry->string);
    return NULL;
}

/* A credential's owner may have narrowed its use since the job read it. */
static int check_still_allowed(const struct connect_setup *setup, const cJSON *entry,
                               const struct object *object, struct error *err)
{
    if (!streq(object->type, CREDENTIAL_TYPE) || object->archived)
        return 0;
    cJSON *now = credential_broker_entry(object);
    bool is_allowed = allowlist_secret_is_for(now, &setup->target, false) &&
                      json_bool(now, "in_headers", false) >= json_bool(entry, "in_headers", true) &&
                      json_bool(now, "in_body", false) >= json_bool(entry, "in_body", false);
    cJSON_Delete(now);
    if (is_allowed)
        return 0;
    return error_set(err, ERR_DENIED, "Its new settings apply from the next message.",
                     "its owner has restricted it");
}

static char *fetch_stored(const struct connect_setup *setup, const cJSON *entry, struct error *err)
{
    const cJSON *reference = json_get(entry, "stored");
    struct object object = {0};
    char *value = NULL;
    if (stored_secret_find(setup->store, reference, &object, err) == 0 &&
        check_still_allowed(setup, entry, &object, err) == 0)
        value = stored_secret_get(setup->store, &object, json_string(reference, "secret", ""),
                                  setup->job, err);
    object_release(&object);
    if (!value && err->kind == ERR_NOT_FOUND)
        error_fill(err, ERR_DENIED, NULL, "its owner has withdrawn it");
    if (!value)
        error_context(err, "the credential in $%s", json_string(entry, "as", entry->string));
    return value;
}

static int fetch_secrets(struct connect_setup *setup, const atomic_bool *cancelled,
                         struct error *err)
{
    for (size_t i = 0; i < setup->secrets.count; i++) {
        const cJSON *entry =
            json_get(json_get(setup->settings, "granted"), setup->secrets.items[i]);
        char *value = json_get(entry, "stored") ? fetch_stored(setup, entry, err)
                                                : fetch_configured(entry, cancelled, err);
        if (!value)
            return -1;
        list_take(&setup->values, value);
    }
    return 0;
}

int connect_setup_run(void *body, const atomic_bool *cancelled, struct error *err)
{
    struct connect_setup *setup = body;
    const char *host = setup->target.host, *ca = json_string(setup->settings, "ca", NULL);
    if (setup->needs_dns && resolve(setup, err) < 0)
        return -1;
    if (setup->needs_client_tls) {
        setup->client_tls = ca_server_session(setup->store->folder, host, err);
        if (!setup->client_tls)
            return -1;
    }
    if (setup->needs_server_tls) {
        setup->server_tls = ca_client_session(ca, host, err);
        if (!setup->server_tls)
            return -1;
    }
    return fetch_secrets(setup, cancelled, err);
}
