/* Learns who a person is from a token response: at their sign-in, and at each later check. These
 * functions block. */
#pragma once
#include "actors/service/sign_on/provider.h"
#include "store/identities.h"

/* If the response has a refresh token, seals it as identity->refresh. Returns 1 if it did. */
int person_keep_refresh(struct store *store, struct identity *identity, const cJSON *tokens,
                        struct error *err);
char *person_open_refresh(struct store *store, const struct identity *identity, struct error *err);
/* Lays the claims from the userinfo endpoint over `claims`. USERINFO_NOTHING is a failure. */
enum userinfo person_add_userinfo(const struct provider *provider, const cJSON *tokens,
                                  const char *subject, cJSON *claims, struct error *err);
