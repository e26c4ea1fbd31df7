/* Verifies an ID token, as in OpenID Connect Core, section 3.1.3.7. These functions block. */
#pragma once
#include "actors/service/sign_on/provider.h"

/* Returns the token's claims, which have a "sub". `nonce` is NULL for a token from a refresh. A bad
 * token fails with ERR_DENIED, and *fault is then the reason for the audit. */
cJSON *id_token_verify(const struct provider *provider, const char *token, const char *nonce,
                       const char **fault, struct error *err);
/* How many of a provider's keys could verify a token. */
size_t id_token_count_keys(const cJSON *key_set);
