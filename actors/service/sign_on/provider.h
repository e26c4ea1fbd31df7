/* Requests to the OpenID provider. These functions block and are thread-safe.
 *
 * ERR_DENIED is the provider's refusal of a person or a code. Any other error says nothing about
 * the person. ERR_REFUSED is an OAuth error of unclear meaning, and ERR_UNAVAILABLE means that the
 * provider is down or does not accept the server itself. No error quotes a token. */
#pragma once
#include <stdatomic.h>

#include "config/oidc.h"

struct provider {
    const struct oidc_config *oidc;
    const atomic_bool *cancelled; /* or NULL */
    cJSON *description;           /* its discovery document, whose endpoints have been checked */
};

/* Close the provider even if this fails. */
int provider_open(struct provider *provider, const struct oidc_config *oidc,
                  const atomic_bool *cancelled, struct error *err);
void provider_close(struct provider *provider);
/* The issuer as the provider writes it. The config's may differ by a final slash. */
const char *provider_issuer(const struct provider *provider);

/* Whether it is a forge, where by default anybody can create a group with any free name. */
bool provider_is_forge(const struct provider *provider);

/* The caller frees what the following functions return. */

/* The URL at which a person signs in. */
char *provider_sign_in_url(const struct provider *provider, const char *redirect_uri,
                           const char *state, const char *nonce, const char *verifier);
/* Returns an object with the array "keys". Without `is_fresh`, it may come from a cache. */
cJSON *provider_keys(const struct provider *provider, bool is_fresh, struct error *err);
/* These two return the token response, which has an "access_token". */
cJSON *provider_redeem(const struct provider *provider, const char *code, const char *redirect_uri,
                       const char *verifier, struct error *err);
cJSON *provider_refresh(const struct provider *provider, const char *refresh_token,
                        struct error *err);
bool provider_has_userinfo(const struct provider *provider);
/* Returns the claims that the provider has about `subject` now. */
cJSON *provider_userinfo(const struct provider *provider, const cJSON *tokens, const char *subject,
                         struct error *err);
