/* Sign-ins that have begun: a browser's round trip to the provider, and a terminal's wait for a
 * person to confirm its code. Anybody can begin one, so they expire, and the oldest make way for
 * new ones. A secret is stored only as its hash. These functions block. */
#pragma once
#include "store/sign_ins.h"
#include "store/tokens.h"

#define PENDING_SIGN_IN_S 600

struct browser_flow {
    char nonce[33], verifier[65];
    char *redirect_uri;
};

int pending_add_flow(struct store *store, const char *secret, const struct browser_flow *flow,
                     struct error *err);
/* Removes the flow, so that it is used once. Returns 1, or 0 if there is none. The caller frees
 * its redirect_uri. */
int pending_take_flow(struct store *store, const char *secret, struct browser_flow *flow,
                      struct error *err);

/* Fails with ERR_CONFLICT if another login has the code. */
int pending_add_login(struct store *store, const char *secret, const char *code, const char *label,
                      const struct origin *origin, struct error *err);
/* These two fail with ERR_NOT_FOUND unless a login with the code waits for a decision. The first
 * sets "label", "address" and "created". */
int pending_describe_login(struct store *store, const char *code, cJSON *login, struct error *err);
/* The login's token will last until `token_expires`. With 0, the login is denied. */
int pending_decide_login(struct store *store, const char *code, const struct caller *caller,
                         double token_expires, struct error *err);
/* Returns 0 while the login waits, or 1 once it has filled `made` as tokens_add does. Fails with
 * ERR_DENIED if it was denied, and with ERR_NOT_FOUND if it has expired or was collected. */
int pending_collect_login(struct store *store, const char *secret, cJSON *made, struct error *err);
