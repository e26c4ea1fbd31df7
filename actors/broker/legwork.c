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

static int find(struct legwork *legwork, struct error *err)
{
    const struct target *target = &legwork->target;
    struct addrinfo *found = NULL;
    int problem = getaddrinfo(stand_in(legwork->settings, target->host), NULL,
                              &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    error_fill(err, ERR_UNAVAILABLE, "Check the name.", "cannot find %s: %s", target->host,
               problem ? gai_strerror(problem) : "it has no address");
    if (problem)
        return -1;
    for (struct addrinfo *at = found; at && legwork->addresses.count < ADDRESSES_MOST;
         at = at->ai_next) {
        char text[NI_MAXHOST], address[HOST_MOST];
        if (!getnameinfo(at->ai_addr, at->ai_addrlen, text, sizeof text, NULL, 0, NI_NUMERICHOST) &&
            host_normalise(address, text, strlen(text)) &&
            rules_check_address(legwork->settings, legwork->in_setup, target, address, err) == 0)
            list_add_once(&legwork->addresses, address);
    }
    freeaddrinfo(found);
    return legwork->addresses.count ? 0 : -1;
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
