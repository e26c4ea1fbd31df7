/* Users' tokens. Only a token's hash is stored, and its first digits are the token's id. These
 * functions block. `by` is as in users.h. */
#pragma once
#include "store/sign_ins.h"
#include "store/users.h"

#define DEFAULT_TOKEN_DAYS 90
#define MAX_TOKEN_DAYS 36500
#define MAX_TOKEN_LABEL 100 /* characters */
#define MAX_TOKENS_PER_USER 100

struct new_token {
    const char *user;
    const char *label;     /* may be NULL */
    const char *made_with; /* the id of the token that asks for it, or NULL */
    double expires;
    bool is_capped; /* fail with ERR_QUOTA if the user has MAX_TOKENS_PER_USER valid ones */
};

/* Sets "user", "token", "id", "label" and "expires" in `made`. */
int tokens_add(struct store *store, const char *by, const struct new_token *token, cJSON *made,
               struct error *err);
/* The same as a step of a larger transaction. The user must exist, and there is no cap. */
void tokens_insert(struct store *store, struct connection *writing, const char *by,
                   const struct new_token *token, cJSON *made);
/* Adds {"id", "user", "label", "created", "expires", "used"} for each token of a user, or of
 * everybody if `user` is NULL. */
int tokens_list(struct store *store, const char *user, cJSON *tokens, struct error *err);
/* Revokes one token, or all if `id` is NULL. Fails with ERR_NOT_FOUND if there was none. */
int tokens_revoke(struct store *store, const char *by, const char *user, const char *id,
                  struct error *err);
/* The same as a step of a larger transaction, with no audit entry. Returns how many there were. */
int64_t tokens_delete(struct connection *writing, const char *user, const char *id);

/* Fails with ERR_NOT_FOUND for a token that is unknown, revoked or expired, or whose user is
 * disabled or suspended. For a new request, give its `origin`: the use or the refusal is then
 * recorded. Give NULL to check again for a stream that is open. */
int tokens_authenticate(struct store *store, const char *token, const struct origin *origin,
                        struct caller *caller, struct error *err);
