/* Reads what the provider says about a person. */
#pragma once
#include "actors/service/sign_on/provider.h"
#include "store/identities.h"

bool claims_have_groups(const struct oidc_config *oidc, const cJSON *claims);
/* Fills the groups and the admin flag. Fails with ERR_DENIED if the config does not admit the
 * person. */
int claims_read_rights(const struct provider *provider, const cJSON *claims, struct rights *rights,
                       struct error *err);
/* Returns a valid name for a new user, with room for a number at its end. The caller frees it. */
char *claims_suggest_name(const struct oidc_config *oidc, const cJSON *claims);
/* Whether the provider gives the person exactly this name: as "name_claim" or, if the config has
 * not chosen a claim, as a verified address. */
bool claims_vouch_for_name(const struct oidc_config *oidc, const cJSON *claims, const char *name);
