#include "actors/broker/legwork.h"

#include <netdb.h>

#include "actors/broker/authority.h"
#include "actors/broker/secrets.h"

#define ADDRESSES_MOST 8

static void release(void *body)
{
    struct legwork *legwork = body;
    cJSON_Delete(legwork->settings);
    list_release(&legwork->secrets);
    list_release(&legwork->addresses);
    upstream_release(&legwork->proxy);
    list_release(&legwork->values);
    SSL_free(legwork->near);
    SSL_free(legwork->far);
}

const struct topic legwork_topic = {"connection's legwork", release};

static const char *stand_in(const cJSON *settings, const char *host)
{
    const cJSON *item;
    char name[HOST_MOST];
    cJSON_ArrayForEach(item, json_get(settings, "resolve"))
        if (host_normalise(name, item->string, strlen(item->string)) && same(name, host))
            return item->valuestring;
    return host;
}

static int look_up(const char *host, const char *name, struct list *addresses, struct error *err)
{
    struct addrinfo *found = NULL;
    int problem = getaddrinfo(name, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    for (struct addrinfo *at = problem ? NULL : found; at; at = at->ai_next) {
        char text[NI_MAXHOST], address[HOST_MOST];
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

static int check_address(const struct legwork *legwork, const char *address, struct error *err)
{
    return rules_check_address(legwork->settings, legwork->in_setup, &legwork->target, address,
                               err);
}

static int find_server(struct legwork *legwork, const struct list *found, struct error *err)
{
    for (size_t i = 0; i < found->count && legwork->addresses.count < ADDRESSES_MOST; i++)
        if (check_address(legwork, found->items[i], err) == 0)
            list_add(&legwork->addresses, found->items[i]);
    return legwork->addresses.count ? 0 : -1;
}

/* The proxy may choose any of the server's addresses, so the rules must allow them all. */
static int find_proxy(struct legwork *legwork, const struct list *found, struct error *err)
{
    const struct upstream *proxy = &legwork->proxy;
    for (size_t i = 0; i < found->count; i++)
        if (check_address(legwork, found->items[i], err) < 0)
            return -1;
    if (look_up(proxy->host, proxy->host, &legwork->addresses, err) == 0)
        return 0;
    error_remedy(err, "The operator can check %s.", proxy->variable);
    return -1;
}

/* Behind a proxy, often only the proxy can look up outside names. */
static int find(struct legwork *legwork, struct error *err)
{
    const char *host = legwork->target.host;
    struct list found = {0};
    if (upstream_find(&legwork->target, &legwork->proxy, err) < 0)
        return -1;
    int result = look_up(host, stand_in(legwork->settings, host), &found, err);
    if (*legwork->proxy.host)
        result = find_proxy(legwork, &found, err);
    else if (result == 0)
        result = find_server(legwork, &found, err);
    list_release(&found);
    return result;
}

/* What a secret's command said on failing is the operator's to see, not the VM's. */
static int fetch(struct legwork *legwork, const atomic_bool *cancelled, struct error *err)
{
    for (size_t i = 0; i < legwork->secrets.count; i++) {
        const char *name = legwork->secrets.items[i];
        char *value =
            secrets_fetch(json_get(json_get(legwork->settings, "granted"), name), cancelled, err);
        if (!value)
            return error_set(err, ERR_UNAVAILABLE, "The operator can see why with `reins check`.",
                             "the secret \"%s\" cannot be had", name);
        list_take(&legwork->values, value);
    }
    return 0;
}

int legwork_run(void *body, const atomic_bool *cancelled, struct error *err)
{
    struct legwork *legwork = body;
    const char *host = legwork->target.host, *ca = json_string(legwork->settings, "ca", NULL);
    if ((legwork->finds && find(legwork, err) < 0) ||
        (legwork->poses && !(legwork->near = authority_pose_as(legwork->state, host, err))) ||
        (legwork->reaches && !(legwork->far = authority_reach(ca, host, err))))
        return -1;
    return fetch(legwork, cancelled, err);
}
