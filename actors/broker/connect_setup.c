#include "actors/broker/connect_setup.h"

#include <netdb.h>

#include "actors/broker/ca.h"
#include "config/secret_cache.h"

#define MAX_ADDRESSES 8

static void release(void *body)
{
    struct connect_setup *connect_setup = body;
    cJSON_Delete(connect_setup->settings);
    list_release(&connect_setup->secrets);
    list_release(&connect_setup->addresses);
    upstream_release(&connect_setup->proxy);
    list_release(&connect_setup->values);
    SSL_free(connect_setup->near);
    SSL_free(connect_setup->far);
}

const struct topic connect_setup_topic = {"connection's legwork", release};

static const char *stand_in(const cJSON *settings, const char *host)
{
    const cJSON *item;
    char name[MAX_HOST];
    cJSON_ArrayForEach(item, json_get(settings, "resolve"))
        if (host_normalise(name, item->string, strlen(item->string)) && streq(name, host))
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
            host_normalise(address, text, strlen(text)))
            list_add_once(addresses, address);
    }
    if (!problem)
        freeaddrinfo(found);
    if (addresses->count)
        return 0;
    return error_set(err, ERR_UNAVAILABLE, "Check the name.", "cannot find %s: %s", host,
                     problem ? gai_strerror(problem) : "it has no address");
}

static int check_address(const struct connect_setup *connect_setup, const char *address,
                         struct error *err)
{
    return rules_check_address(connect_setup->settings, connect_setup->in_setup,
                               &connect_setup->target, address, err);
}

static int find_server(struct connect_setup *connect_setup, const struct list *found,
                       struct error *err)
{
    for (size_t i = 0; i < found->count && connect_setup->addresses.count < MAX_ADDRESSES; i++)
        if (check_address(connect_setup, found->items[i], err) == 0)
            list_add(&connect_setup->addresses, found->items[i]);
    return connect_setup->addresses.count ? 0 : -1;
}

/* The proxy may choose any of the server's addresses, so the rules must allow them all. */
static int find_proxy(struct connect_setup *connect_setup, const struct list *found,
                      struct error *err)
{
    const struct upstream *proxy = &connect_setup->proxy;
    for (size_t i = 0; i < found->count; i++)
        if (check_address(connect_setup, found->items[i], err) < 0)
            return -1;
    if (look_up(proxy->host, proxy->host, &connect_setup->addresses, err) == 0)
        return 0;
    error_remedy(err, "The operator can check %s.", proxy->variable);
    return -1;
}

/* Behind a proxy, often only the proxy can look up outside names. */
static int find(struct connect_setup *connect_setup, struct error *err)
{
    const char *host = connect_setup->target.host;
    struct list found = {0};
    if (upstream_find(&connect_setup->target, &connect_setup->proxy, err) < 0)
        return -1;
    int result = look_up(host, stand_in(connect_setup->settings, host), &found, err);
    if (*connect_setup->proxy.host)
        result = find_proxy(connect_setup, &found, err);
    else if (result == 0)
        result = find_server(connect_setup, &found, err);
    list_release(&found);
    return result;
}

/* What a secret's command said on failing is the operator's to see, not the VM's. */
static int fetch(struct connect_setup *connect_setup, const atomic_bool *cancelled,
                 struct error *err)
{
    for (size_t i = 0; i < connect_setup->secrets.count; i++) {
        const char *name = connect_setup->secrets.items[i];
        char *value = secrets_fetch(json_get(json_get(connect_setup->settings, "granted"), name),
                                    cancelled, err);
        if (!value)
            return error_set(err, ERR_UNAVAILABLE, "The operator can see why with `reins check`.",
                             "the secret \"%s\" cannot be had", name);
        list_take(&connect_setup->values, value);
    }
    return 0;
}

int connect_setup_run(void *body, const atomic_bool *cancelled, struct error *err)
{
    struct connect_setup *connect_setup = body;
    const char *host = connect_setup->target.host,
               *ca = json_string(connect_setup->settings, "ca", NULL);
    if ((connect_setup->finds && find(connect_setup, err) < 0) ||
        (connect_setup->poses &&
         !(connect_setup->near = ca_server_context(connect_setup->state, host, err))) ||
        (connect_setup->reaches && !(connect_setup->far = ca_client_context(ca, host, err))))
        return -1;
    return fetch(connect_setup, cancelled, err);
}
