#include "actors/service/sign_on/probe.h"

#include "actors/service/sign_on/id_token.h"
#include "base/file.h"

static int try_keys(const struct provider *provider, struct buf *found, struct error *err)
{
    cJSON *key_set = provider_keys(provider, true, err);
    if (!key_set)
        return -1;
    size_t count = id_token_count_keys(key_set);
    cJSON_Delete(key_set);
    if (!count)
        return error_set(err, ERR_FAILED, "Have it sign ID tokens with RS256 or ES256.",
                         "the provider has no EC key, and no RSA key of 2,048 bits or more");
    buf_printf(found, "it has %zu signing key%s", count, count == 1 ? "" : "s");
    return 0;
}

/* A provider checks the client before the grant, so its refusal of a made-up refresh token shows
 * that it knows the client. */
static int try_client(const struct provider *provider, struct buf *found, struct error *err)
{
    char token[33];
    random_hex(token, sizeof token - 1);
    cJSON *tokens = provider_refresh(provider, token, err);
    if (!tokens && err->kind != ERR_DENIED && err->kind != ERR_REFUSED)
        return -1;
    cJSON_Delete(tokens);
    buf_puts(found, ", and does not refuse the client's id and secret");
    return 0;
}

char *probe_provider(const struct oidc_config *oidc, const atomic_bool *cancelled,
                     struct error *err)
{
    struct provider provider;
    struct buf found = {0};
    bool works = provider_open(&provider, oidc, cancelled, err) == 0 &&
                 try_keys(&provider, &found, err) == 0 && try_client(&provider, &found, err) == 0;
    provider_close(&provider);
    if (works)
        return buf_detach(&found);
    buf_release(&found);
    return NULL;
}
