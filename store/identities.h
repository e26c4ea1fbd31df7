/* The link between a user and their account at an OpenID provider, which is an issuer and a
 * subject. These functions block. */
#pragma once
#include "store/tokens.h"

#define MAX_SUBJECT 255

/* What the provider grants. It is kept apart from what an admin has given by hand, so that a change
 * at the provider takes away only the former. */
struct rights {
    struct list groups;
    /* Those of `groups` that the person may have created. They give no group that was made by hand.
     */
    struct list unvouched;
    bool admin;
};

void rights_release(struct rights *rights);

/* What the provider's userinfo endpoint gave at the last sign-in. The store has these numbers. */
enum userinfo { USERINFO_NOTHING, USERINFO_ALL, USERINFO_NO_GROUPS };

struct identity {
    char *user, *issuer, *subject;
    char *refresh; /* the sealed refresh token, or NULL */
    enum userinfo userinfo;
    double confirmed; /* when the provider last vouched for the person */
    double due;       /* when to ask it again */
    /* Each sign-in and each claim raises it. A result for an older version is dropped. */
    int64_t version;
};

void identity_release(struct identity *identity);

struct sign_in {
    struct identity identity; /* without `user` and `version` */
    struct rights rights;
    char *name;           /* for a new user; it gets a number if it is not free */
    struct list reserved; /* names that a new user must not get */
    double token_expires;
};

/* Finds or adds the identity's user, and fills `made` with a new token as tokens_add does. Fails
 * with ERR_DENIED if the user is disabled. */
int identities_sign_in(struct store *store, const struct sign_in *sign_in, cJSON *made,
                       struct error *err);

/* Takes an identity that is due, and keeps others from taking it for `lease_s`. Returns 1, or 0 if
 * none is due. */
int identities_claim(struct store *store, double lease_s, struct identity *identity,
                     struct error *err);
int identities_save_refresh(struct store *store, const struct identity *identity,
                            struct error *err);
/* Stores the identity's `refresh` and `due`. With `rights`, the provider has confirmed the person.
 * With `suspension`, their access stops for that reason. With neither, it stays as it is. */
int identities_settle(struct store *store, const struct identity *identity,
                      const struct rights *rights, const char *suspension, struct error *err);

/* Links identity->user. Fails with ERR_CONFLICT if the user has a link, or if another user has this
 * one and `moves` is false. */
int identities_link(struct store *store, const char *by, const struct identity *identity,
                    bool moves, struct error *err);
/* Also takes away the user's tokens and what the provider granted. */
int identities_unlink(struct store *store, const char *by, const char *user, struct error *err);
/* Sets "identity" in each of `users` that has one: {"issuer", "subject", "groups", "confirmed",
 * "suspended"}. */
int identities_attach(struct store *store, cJSON *users, struct error *err);
