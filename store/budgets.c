#include "store/budgets.h"

#include <math.h>

#include "store/spending.h"

static double limit_of(const struct config *config, enum budget_scope scope, const char *name)
{
    const cJSON *server = json_get(config->root, "server");
    if (scope == BUDGET_OF_SERVER)
        return json_number(server, "usd", INFINITY);
    if (scope == BUDGET_OF_GROUP)
        return json_number(json_get(json_get(server, "groups"), name), "usd", INFINITY);
    return json_number(json_get(json_get(server, "users"), name), "usd",
                       json_number(json_get(server, "each_user"), "usd", INFINITY));
}

void monthly_budgets_add(struct monthly_budgets *budgets, const struct config *config,
                         enum budget_scope scope, const char *name)
{
    *PUSH(budgets->items, budgets->count) = (struct monthly_budget){
        .scope = scope, .name = xstrdup(name), .limit = limit_of(config, scope, name)};
}

void monthly_budgets_add_if_limited(struct monthly_budgets *budgets, const struct config *config,
                                    enum budget_scope scope, const char *name)
{
    if (!isinf(limit_of(config, scope, name)))
        monthly_budgets_add(budgets, config, scope, name);
}

void monthly_budgets_add_of_user(struct monthly_budgets *budgets, const struct config *config,
                                 const struct caller *user)
{
    monthly_budgets_add_if_limited(budgets, config, BUDGET_OF_USER, user->user);
    for (size_t i = 0; i < user->groups.count; i++)
        monthly_budgets_add_if_limited(budgets, config, BUDGET_OF_GROUP, user->groups.items[i]);
    monthly_budgets_add_if_limited(budgets, config, BUDGET_OF_SERVER, "");
}

/* One statement has the sums of all groups and of the server. */
static int read_shared(struct monthly_budgets *budgets, struct store *store, struct error *err)
{
    struct monthly_budget *end = budgets->items + budgets->count;
    cJSON *groups = cJSON_CreateObject();
    double all = 0;
    for (const struct monthly_budget *budget = budgets->items; budget < end; budget++)
        if (budget->scope == BUDGET_OF_GROUP)
            json_set_number(groups, budget->name, 0);
    int result = spending_of_groups(store, groups, &all, err);
    for (struct monthly_budget *budget = budgets->items; budget < end; budget++)
        if (budget->scope != BUDGET_OF_USER)
            budget->spent = json_number(groups, budget->name, all);
    cJSON_Delete(groups);
    return result;
}

int monthly_budgets_read(struct monthly_budgets *budgets, struct store *store, struct error *err)
{
    bool has_shared = false;
    for (size_t i = 0; i < budgets->count; i++) {
        struct monthly_budget *budget = &budgets->items[i];
        budget->since = spending_month();
        if (budget->scope != BUDGET_OF_USER)
            has_shared = true;
        else if (spending_of_user(store, budget->name, &budget->spent, &budget->since, err) < 0)
            return -1;
    }
    return has_shared ? read_shared(budgets, store, err) : 0;
}

void monthly_budgets_release(struct monthly_budgets *budgets)
{
    for (size_t i = 0; i < budgets->count; i++)
        free(budgets->items[i].name);
    free(budgets->items);
    *budgets = (struct monthly_budgets){0};
}

bool monthly_budget_is_spent(const struct monthly_budget *budget)
{
    return budget->spent >= budget->limit - 1e-9;
}

char *monthly_budget_title(const struct monthly_budget *budget)
{
    if (budget->scope == BUDGET_OF_GROUP)
        return xformat("group %s's monthly budget", budget->name);
    return xformat("%s's monthly budget", budget->scope == BUDGET_OF_USER ? "owner" : "server");
}
