#include "actors/broker/connect_setup.h"

#include <netdb.h>

#include "actors/broker/ca.h"
#include "base/log.h"
#include "config/secret_cache.h"

#define MAX_ADDRESSES 8

static void release(void *body)
{
    struct connect_setup *setup = body;
    cJSON_Delete(setup->settings);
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
static int fetch_secrets(struct connect_setup *setup, const atomic_bool *cancelled,
                         struct error *err)
{
    for (size_t i = 0; i < setup->secrets.count; i++) {
        const char *name = setup->secrets.items[i];
        char *value =
            secrets_fetch(json_get(json_get(setup->settings, "granted"), name), cancelled, err);
        if (!value) {
            log_warn("the broker cannot fetch the secret \"%s\"; `reins check` shows why", name);
            return error_set(err, ERR_UNAVAILABLE, "The operator can see why with `reins check`.",
                             "the secret \"%s\" is unavailable", name);
        }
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
        setup->client_tls = ca_server_session(setup->state, host, err);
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
