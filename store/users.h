/* Users, their groups, their tokens and their spending. These functions block. */
#pragma once
#include "store/store.h"

#define DEFAULT_TOKEN_DAYS 90

struct caller {
    char *user;
    /* Unique even when a name is reused: the name, or NAME:N for the Nth user to have it. */
    char *account;
    char token_id[9]; /* of the token that they used, or "" */
    bool admin;
    struct list groups;
};

void caller_release(struct caller *caller);
/* Whether the caller is an admin or in one of these groups. If `groups` is NULL, everybody is. */
bool caller_is_among(const struct caller *caller, const cJSON *groups);

int users_check_name(const char *name, bool is_group, struct error *err);
/* With `is_new`, adds a user, or fails with ERR_CONFLICT if the name is taken. Without it, updates
 * one, or fails with ERR_NOT_FOUND. */
int users_put(struct store *store, const struct caller *person, bool is_new, struct error *err);
int users_get(struct store *store, const char *user, struct caller *person, struct error *err);
/* The user's jobs, memories and spending move to the name NAME:N, which only admins can access.
 * *now_called is set to that name, and the caller frees it. */
int users_remove(struct store *store, const char *user, char **now_called, struct error *err);
/* Adds {"name", "removed"} for each removed user. */
int users_list_removed(struct store *store, cJSON *users, struct error *err);
/* Adds {"name", "admin", "groups", "tokens": [{"id", "created", "expires"}]} for each. */
int users_list(struct store *store, cJSON *users, struct error *err);

/* Returns a new token. Only its hash is stored. */
char *users_new_token(struct store *store, const char *user, double expires, struct error *err);
/* Revokes one token, or all if `id` is NULL. Fails with ERR_NOT_FOUND if there was none. */
int users_revoke(struct store *store, const char *user, const char *id, struct error *err);
/* Fails with ERR_NOT_FOUND for a token that is unknown, revoked or expired. */
int users_authenticate(struct store *store, const char *token, struct caller *caller,
                       struct error *err);

/* Returns the time at which this month began, in UTC. */
double users_month(void);
int users_spent(struct store *store, const char *user, double since, double *usd,
                struct error *err);
/* Adds {"day", "usd", "input", "output"} for each day with spending. It covers the user's own, or
 * everybody's if `all` is set and the user is an admin. */
int users_spending(struct store *store, const char *user, bool all, double since, cJSON *days,
                   struct error *err);
