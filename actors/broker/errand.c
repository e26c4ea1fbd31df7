#include "actors/broker/errand.h"

#include <netdb.h>

#include "actors/broker/authority.h"
#include "actors/broker/secrets.h"

#define ADDRESSES_MOST 8

static void release(void *body)
{
    struct errand *errand = body;
    cJSON_Delete(errand->settings);
    list_release(&errand->secrets);
    list_release(&errand->addresses);
    list_release(&errand->values);
    SSL_free(errand->near);
    SSL_free(errand->far);
}

const struct topic errand_topic = {"connection's errand", release};

static const char *stand_in(const cJSON *settings, const char *host)
{
    const cJSON *item;
    char name[HOST_MOST];
    cJSON_ArrayForEach(item, json_get(settings, "resolve"))
        if (host_normalise(name, item->string, strlen(item->string)) && same(name, host))
            return item->valuestring;
    return host;
}

static int find(struct errand *errand, struct error *err)
{
    const struct target *target = &errand->target;
    struct addrinfo *found = NULL;
    int problem = getaddrinfo(stand_in(errand->settings, target->host), NULL,
                              &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    error_fill(err, ERR_UNAVAILABLE, "Check the name.", "cannot find %s: %s", target->host,
               problem ? gai_strerror(problem) : "it has no address");
    if (problem)
        return -1;
    for (struct addrinfo *at = found; at && errand->addresses.count < ADDRESSES_MOST;
         at = at->ai_next) {
        char text[NI_MAXHOST], address[HOST_MOST];
        if (!getnameinfo(at->ai_addr, at->ai_addrlen, text, sizeof text, NULL, 0, NI_NUMERICHOST) &&
            host_normalise(address, text, strlen(text)) &&
            rules_check_address(errand->settings, errand->in_setup, target, address, err) == 0)
            list_add_once(&errand->addresses, address);
    }
    freeaddrinfo(found);
    return errand->addresses.count ? 0 : -1;
}

/* What a secret's command said on failing is the operator's to see, not the VM's. */
static int fetch(struct errand *errand, const atomic_bool *cancelled, struct error *err)
{
    for (size_t i = 0; i < errand->secrets.count; i++) {
        const char *name = errand->secrets.items[i];
        char *value =
            secrets_fetch(json_get(json_get(errand->settings, "granted"), name), cancelled, err);
        if (!value)
            return error_set(err, ERR_UNAVAILABLE, "The operator can see why with `reins check`.",
                             "the secret \"%s\" cannot be had", name);
        list_take(&errand->values, value);
    }
    return 0;
}

int errand_run(void *body, const atomic_bool *cancelled, struct error *err)
{
    struct errand *errand = body;
    const char *host = errand->target.host, *ca = json_string(errand->settings, "ca", NULL);
    if ((errand->finds && find(errand, err) < 0) ||
        (errand->poses && !(errand->near = authority_pose_as(errand->state, host, err))) ||
        (errand->reaches && !(errand->far = authority_reach(ca, host, err))))
        return -1;
    return fetch(errand, cancelled, err);
}
