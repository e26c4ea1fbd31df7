/* Users, their groups, their tokens and their spending. It blocks. */
#pragma once
#include "store/store.h"

#define DEFAULT_TOKEN_DAYS 90

struct caller {
    char *user;
    /* Never used for two people: the name, or NAME:N for the Nth user to have it. */
    char *account;
    bool admin;
    struct list groups;
};

void caller_release(struct caller *caller);
/* Whether the caller is in one of these groups. With no list at all, everybody is. */
bool caller_is_among(const struct caller *caller, const cJSON *groups);

int users_check_name(const char *name, bool is_group, struct error *err);
/* With `is_new`, ERR_CONFLICT if the name is taken; without, ERR_NOT_FOUND if it is not. */
int users_put(struct store *store, const struct caller *person, bool is_new, struct error *err);
int users_get(struct store *store, const char *user, struct caller *person, struct error *err);
/* What the user leaves passes to `NAME:N`, which *now_called gets. Only admins reach it. */
int users_remove(struct store *store, const char *user, char **now_called, struct error *err);
/* Adds {"name", "removed"} for each removed user. */
int users_list_removed(struct store *store, cJSON *users, struct error *err);
/* Adds {"name", "admin", "groups", "tokens": [{"id", "created", "expires"}]} for each. */
int users_list(struct store *store, cJSON *users, struct error *err);

/* Gives the token, of which only the hash is stored. */
char *users_new_token(struct store *store, const char *user, double expires, struct error *err);
/* NULL for `id` revokes all. ERR_NOT_FOUND if there was none. */
int users_revoke(struct store *store, const char *user, const char *id, struct error *err);
/* ERR_NOT_FOUND for a token that is unknown, revoked or expired. */
int users_authenticate(struct store *store, const char *token, struct caller *caller,
                       struct error *err);

/* When this month began, in UTC. */
double users_month(void);
int users_spent(struct store *store, const char *user, double since, double *usd,
                struct error *err);
/* Adds {"day", "usd", "input", "output"} for each day with spending: the user's own, or with `all`
 * that of everybody whom the user may see. */
int users_spending(struct store *store, const char *user, bool all, double since, cJSON *days,
                   struct error *err);
