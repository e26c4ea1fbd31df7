#include "actors/service/sign_on/id_token.h"

#include <cjose/jws.h>
#include <openssl/err.h>

#include "base/clock.h"
#include "store/identities.h"

#define CLOCK_SKEW_S 60
#define MAX_KEYS 100
#define MIN_RSA_BITS 2048

static int refuse(const char **fault, const char *word, const char *cause, struct error *err)
{
    *fault = word;
    return error_set(err, ERR_DENIED, NULL, "the ID token %s", cause);
}

/* "none" and the HMAC algorithms are left out, so a public key can never serve as a secret. */
static bool is_accepted(const char *algorithm)
{
    static const char *const accepted[] = {"RS256", "RS384", "RS512", "PS256", "PS384",
                                           "PS512", "ES256", "ES384", "ES512"};
    for (size_t i = 0; i < COUNT(accepted); i++)
        if (streq(algorithm, accepted[i]))
            return true;
    return false;
}

/* Returns NULL unless it is a strong public key for signatures. */
static cjose_jwk_t *import_key(const cJSON *entry)
{
    const char *type = json_string(entry, "kty", "");
    if (!streq(json_string(entry, "use", "sig"), "sig") ||
        (!streq(type, "RSA") && !streq(type, "EC")))
        return NULL;
    char *text = json_text(entry);
    cjose_jwk_t *key = cjose_jwk_import(text, strlen(text), NULL);
    free(text);
    if (key && streq(type, "RSA") && cjose_jwk_get_keysize(key, NULL) < MIN_RSA_BITS) {
        cjose_jwk_release(key);
        return NULL;
    }
    return key;
}

size_t id_token_count_keys(const cJSON *key_set)
{
    const cJSON *entry;
    size_t count = 0;
    cJSON_ArrayForEach(entry, json_get(key_set, "keys")) {
        cjose_jwk_t *key = import_key(entry);
        if (key) {
            count++;
            cjose_jwk_release(key);
        }
    }
    return count;
}

static const char *header_field(cjose_jws_t *token, const char *name)
{
    return cjose_header_get(cjose_jws_get_protected(token), name, NULL);
}

static bool is_signed_with(cjose_jws_t *token, const cJSON *entry)
{
    const char *id = header_field(token, "kid"), *algorithm = header_field(token, "alg");
    if ((id && !streq(id, json_string(entry, "kid", id))) ||
        !streq(algorithm, json_string(entry, "alg", algorithm)))
        return false;
    cjose_jwk_t *key = import_key(entry);
    if (!key)
        return false;
    bool is_signed = cjose_jws_verify(token, key, NULL);
    cjose_jwk_release(key);
    return is_signed;
}

/* Returns 1 if one of the provider's keys signed the token, or else 0. */
static int try_keys(const struct provider *provider, cjose_jws_t *token, bool is_fresh,
                    struct error *err)
{
    cJSON *key_set = provider_keys(provider, is_fresh, err);
    const cJSON *entry;
    size_t tried = 0;
    bool is_signed = false;
    if (!key_set)
        return -1;
    cJSON_ArrayForEach(entry, json_get(key_set, "keys"))
        if (!is_signed && tried++ < MAX_KEYS)
            is_signed = is_signed_with(token, entry);
    cJSON_Delete(key_set);
    ERR_clear_error(); /* the thread's next TLS connection would take a failure here for its own */
    return is_signed;
}

static int check_signature(const struct provider *provider, cjose_jws_t *token, const char **fault,
                           struct error *err)
{
    if (!token || !is_accepted(header_field(token, "alg")))
        return refuse(fault, "unsigned_id_token", "is not signed with an RSA or EC key", err);
    int found = try_keys(provider, token, false, err);
    /* The provider may have a new key. Tokens come only from the provider itself, so a stranger
     * cannot cause this request. */
    if (found == 0)
        found = try_keys(provider, token, true, err);
    if (found == 0)
        return refuse(fault, "wrong_signature", "is not signed with one of the provider's keys",
                      err);
    return found < 0 ? -1 : 0;
}

static bool is_for_client(const cJSON *claims, const char *client_id)
{
    const cJSON *audience = json_get(claims, "aud"), *item;
    bool is_named = streq(cJSON_GetStringValue(audience), client_id);
    if (cJSON_IsArray(audience))
        cJSON_ArrayForEach(item, audience)
            is_named |= streq(cJSON_GetStringValue(item), client_id);
    if (cJSON_GetArraySize(audience) > 1 || json_get(claims, "azp"))
        return is_named && streq(json_string(claims, "azp", NULL), client_id);
    return is_named;
}

static int check_times(const cJSON *claims, const char **fault, struct error *err)
{
    double now = clock_wall();
    if (json_number(claims, "exp", 0) + CLOCK_SKEW_S < now)
        refuse(fault, "expired_id_token", "has expired", err);
    else if (MAX(json_number(claims, "nbf", 0), json_number(claims, "iat", 0)) > now + CLOCK_SKEW_S)
        refuse(fault, "early_id_token", "is not valid yet", err);
    else
        return 0;
    error_remedy(err, "Check the clocks of the server and of the provider.");
    return -1;
}

static int check_claims(const struct provider *provider, const cJSON *claims, const char *nonce,
                        const char **fault, struct error *err)
{
    const char *subject = json_string(claims, "sub", "");
    if (!streq(json_string(claims, "iss", NULL), provider_issuer(provider)))
        return refuse(fault, "wrong_issuer", "is from another issuer", err);
    if (!is_for_client(claims, provider->oidc->client_id))
        return refuse(fault, "wrong_audience", "is for another audience", err);
    if (nonce && !streq(json_string(claims, "nonce", NULL), nonce))
        return refuse(fault, "wrong_nonce", "belongs to another sign-in: its nonce is wrong", err);
    if (!*subject || strlen(subject) > MAX_SUBJECT || json_has_nul(subject))
        return refuse(fault, "no_subject", "has no valid subject", err);
    return check_times(claims, fault, err);
}

static cJSON *read_claims(const cjose_jws_t *token)
{
    uint8_t *payload;
    size_t size;
    if (!cjose_jws_get_plaintext(token, &payload, &size, NULL))
        return NULL;
    return json_parse((const char *)payload, size);
}

cJSON *id_token_verify(const struct provider *provider, const char *token, const char *nonce,
                       const char **fault, struct error *err)
{
    cjose_jws_t *parsed = cjose_jws_import(token, strlen(token), NULL);
    int result = check_signature(provider, parsed, fault, err);
    cJSON *claims = result < 0 ? NULL : read_claims(parsed);
    cjose_jws_release(parsed);
    if (result == 0 && check_claims(provider, claims, nonce, fault, err) == 0)
        return claims;
    cJSON_Delete(claims);
    return NULL;
}
