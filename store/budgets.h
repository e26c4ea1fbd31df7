/* The monthly budgets of a server's users, of its groups and of all users together. A user's job
 * spends from each one that covers the user. The functions that take a store block. */
#pragma once
#include "config/config.h"
#include "store/users.h"

enum budget_scope { BUDGET_OF_USER, BUDGET_OF_GROUP, BUDGET_OF_SERVER, BUDGET_SCOPES };

struct monthly_budget {
    enum budget_scope scope;
    char *name;          /* of the user or the group; empty for the server */
    double limit, spent; /* the limit is INFINITY if the config has none */
    double since;        /* when the month began, or when a user with this name was removed in it */
};

/* A zeroed struct is empty. */
struct monthly_budgets {
    struct monthly_budget *items;
    size_t count;
};

/* Adds the budget, with its limit and with nothing spent. */
void monthly_budgets_add(struct monthly_budgets *budgets, const struct config *config,
                         enum budget_scope scope, const char *name);
/* The same, unless it has no limit. */
void monthly_budgets_add_if_limited(struct monthly_budgets *budgets, const struct config *config,
                                    enum budget_scope scope, const char *name);
/* Adds those that cover the user and have a limit: the user's own, each group's, then the server's.
 */
void monthly_budgets_add_of_user(struct monthly_budgets *budgets, const struct config *config,
                                 const struct caller *user);
/* Sets what each one has spent, and since when. */
int monthly_budgets_read(struct monthly_budgets *budgets, struct store *store, struct error *err);
void monthly_budgets_release(struct monthly_budgets *budgets);

bool monthly_budget_is_spent(const struct monthly_budget *budget);
/* Returns text such as "group dev's monthly budget". A user's is called the owner's. */
char *monthly_budget_title(const struct monthly_budget *budget);
