/* The monthly budgets, as the operations check and show them. */
#include "store/budgets.h"

#include <math.h>

#include "actors/service/internal.h"
#include "store/job/spec.h"

static int refuse_if_spent(const struct monthly_budget *budget, struct error *err)
{
    if (!monthly_budget_is_spent(budget))
        return 0;
    char *title = monthly_budget_title(budget);
    bool is_own = budget->scope == BUDGET_OF_USER;
    error_fill(err, ERR_QUOTA, "Wait for next month, or ask the operator for more.",
               "%s%s of $%g is spent", is_own ? "your monthly budget" : "the ", is_own ? "" : title,
               budget->limit);
    free(title);
    return -1;
}

int call_check_budgets(const struct service_call *call, const char *model, struct error *err)
{
    struct monthly_budgets budgets = {0};
    monthly_budgets_add_of_user(&budgets, call->config, &call->caller);
    int result =
        budgets.count && *or_empty(model) ? spec_check_prices(call->config, model, err) : 0;
    if (result == 0)
        result = monthly_budgets_read(&budgets, call->store, err);
    for (size_t i = 0; result == 0 && i < budgets.count; i++)
        result = refuse_if_spent(&budgets.items[i], err);
    monthly_budgets_release(&budgets);
    return result;
}

/* An admin also gets the budgets of the groups that they are not in. */
static void list_shared(const struct service_call *call, struct monthly_budgets *budgets)
{
    const cJSON *group;
    cJSON_ArrayForEach(group, json_get(json_get(call->config->root, "server"), "groups"))
        if (call->caller.admin || list_has(&call->caller.groups, group->string))
            monthly_budgets_add_if_limited(budgets, call->config, BUDGET_OF_GROUP, group->string);
    monthly_budgets_add_if_limited(budgets, call->config, BUDGET_OF_SERVER, "");
}

/* What a shared budget has spent is other people's spending, which only an admin may see. */
static void describe_shared(const struct service_call *call, const struct monthly_budget *budget,
                            cJSON *shown)
{
    json_set_string(shown, "group", budget->scope == BUDGET_OF_GROUP ? budget->name : NULL);
    json_set_number(shown, "usd", budget->limit);
    json_set_bool(shown, "used_up", monthly_budget_is_spent(budget));
    if (call->caller.admin)
        json_set_number(shown, "spent", round(budget->spent * 1e9) / 1e9);
}

int call_describe_budgets(const struct service_call *call, struct error *err)
{
    struct monthly_budgets read = {0};
    monthly_budgets_add(&read, call->config, BUDGET_OF_USER, call->caller.user);
    list_shared(call, &read);
    int result = monthly_budgets_read(&read, call->store, err);
    cJSON *own = json_set(call->reply, "budget", cJSON_CreateObject());
    json_set(own, "usd", isinf(read.items->limit) ? NULL : cJSON_CreateNumber(read.items->limit));
    json_set_number(own, "spent", round(read.items->spent * 1e9) / 1e9);
    cJSON *shared = json_set(call->reply, "shared_budgets", cJSON_CreateArray());
    for (size_t i = 1; i < read.count; i++)
        describe_shared(call, &read.items[i], json_push(shared));
    monthly_budgets_release(&read);
    return result;
}
