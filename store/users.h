/* Users and their groups. These functions block.
 *
 * Each change is audited. `by` says who made it: a user's name, one of the AUDIT_ names, or NULL
 * for the operator. */
#pragma once
#include "store/store.h"

struct caller {
    char *user;
    /* Unique even when a name is reused: the name, or NAME:N for the Nth user to have it. */
    char *account;
    char token_id[9]; /* of the token that they used, or "" */
    /* Unless they are an admin, a token that they make expires by this time. */
    double token_ceiling;
    bool admin;
    bool is_suspended; /* their sign-on provider does not vouch for them; see identities.h */
    bool is_disabled;  /* users_get fails for such a user, and sets only this */
    struct list groups;
};

void caller_release(struct caller *caller);
/* Whether the caller is an admin or in one of these groups. If `groups` is NULL, everybody is. */
bool caller_is_among(const struct caller *caller, const cJSON *groups);

int users_check_name(const char *name, struct error *err);
/* Fails with ERR_DENIED if the user is suspended. Nothing new may then be done in their name. */
int caller_check_suspension(const struct caller *caller, struct error *err);
/* Fills `err` with ERR_NOT_FOUND, and returns -1. */
int users_no_such(const char *user, struct error *err);
/* Fails with ERR_NOT_FOUND also for a disabled user, so that nothing is done in their name. */
int users_get(struct store *store, const char *user, struct caller *person, struct error *err);
/* The same, but it finds a disabled user. */
int users_get_any(struct store *store, const char *user, struct caller *person, struct error *err);
/* Like users_get, but with ERR_DENIED, for a user whom the config names. `whose` says where, such
 * as "the hook's". */
int users_get_configured(struct store *store, const char *whose, const char *user,
                         struct caller *person, struct error *err);
/* Fails with ERR_CONFLICT if the name is taken. */
int users_add(struct store *store, const char *by, const struct caller *person, struct error *err);

/* What is NULL stays as it is. Disabling a user cancels their unfinished jobs. */
struct user_change {
    const char *user;
    const bool *admin, *disabled;
    const struct list *groups;
};

/* This and users_remove fail with ERR_CONFLICT if they would take away the last admin, unless the
 * operator asks. */
int users_change(struct store *store, const char *by, const struct user_change *change,
                 struct error *err);
/* The user's jobs, memories and spending move to the name NAME:N, which only admins can access.
 * *now_called is set to that name, and the caller frees it. */
int users_remove(struct store *store, const char *by, const char *user, char **now_called,
                 struct error *err);
/* Adds {"name", "removed"} for each removed user. */
int users_list_removed(struct store *store, cJSON *users, struct error *err);
/* Adds {"name", "groups", "admin", "disabled"} for each user, or for the one that `only` names. */
int users_list(struct store *store, const char *only, cJSON *users, struct error *err);

/* These are steps of a larger transaction. */
bool users_exists(struct connection *connection, const char *user);
bool users_read(struct connection *connection, const char *user, struct caller *person);
/* Returns false if the name is taken. */
bool users_insert(struct store *store, struct connection *writing, const char *by,
                  const struct caller *person);
/* The user must exist. This does not look for a last admin. */
void users_apply(struct store *store, struct connection *writing, const char *by,
                 const struct user_change *change);
/* Writes an audit entry with the groups and rights that the user has now. */
void users_audit(struct store *store, struct connection *writing, const char *by, const char *what,
                 const char *user);
