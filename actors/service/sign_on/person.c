#include "actors/service/sign_on/person.h"

#include "actors/service/sign_on/claims.h"
#include "store/sealed.h"

static char *sealing_context(const struct identity *identity)
{
    return xformat("refresh token of %s at %s", identity->subject, identity->issuer);
}

int person_keep_refresh(struct store *store, struct identity *identity, const cJSON *tokens,
                        struct error *err)
{
    const char *token = json_string(tokens, "refresh_token", "");
    if (!*token)
        return 0;
    char *context = sealing_context(identity), *sealed = sealed_make(store, context, token, err);
    free(context);
    if (!sealed)
        return -1;
    free(identity->refresh);
    identity->refresh = sealed;
    return 1;
}

char *person_open_refresh(struct store *store, const struct identity *identity, struct error *err)
{
    char *context = sealing_context(identity);
    char *token = sealed_open(store, context, identity->refresh, err);
    free(context);
    return token;
}

enum userinfo person_add_userinfo(const struct provider *provider, const cJSON *tokens,
                                  const char *subject, cJSON *claims, struct error *err)
{
    cJSON *newer = provider_userinfo(provider, tokens, subject, err);
    const cJSON *claim;
    if (!newer)
        return USERINFO_NOTHING;
    bool lacks_groups =
        claims_have_groups(provider->oidc, claims) && !claims_have_groups(provider->oidc, newer);
    /* The flag is about one address, so it must not pass from the token's to another. */
    if (!streq(json_string(newer, "email", json_string(claims, "email", NULL)),
               json_string(claims, "email", NULL)))
        json_set(claims, "email_verified", NULL);
    cJSON_ArrayForEach(claim, newer)
        if (!cJSON_IsNull(claim))
            json_set(claims, claim->string, cJSON_Duplicate(claim, true));
    cJSON_Delete(newer);
    return lacks_groups ? USERINFO_NO_GROUPS : USERINFO_ALL;
}
