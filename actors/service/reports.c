/* The read-only operations that are about no single job: the caller's own rights and spending,
 * and search. */
#include "actors/scheduler/config_snapshot.h"
#include "actors/service/internal.h"
#include "base/clock.h"
#include "config/resolved_agent.h"
#include "store/permissions.h"
#include "store/search/search.h"

#define DEFAULT_SEARCH_RESULTS 20
#define DAY_S 86400

/* Adds what a client must know about each agent before it uploads a project. */
static void describe_agents(cJSON *me, const struct config *config)
{
    const cJSON *agent;
    cJSON *hide = json_set(me, "hide", cJSON_CreateObject());
    struct list without_project = {0};
    cJSON_ArrayForEach(agent, json_get(me, "agents")) {
        struct list hidden = {0};
        const struct job_spec spec = {.agent = agent->valuestring};
        if (!agent_config_needs_workspace(config, &spec))
            list_add(&without_project, agent->valuestring);
        agent_config_list_hidden(config, &spec, &hidden);
        json_set_strings(hide, agent->valuestring, &hidden);
        list_release(&hidden);
    }
    json_set_strings(me, "agents_without_project", &without_project);
    list_release(&without_project);
}

int op_describe_caller(struct service_call *call, struct error *err)
{
    static const char *const sections[] = {"projects", "agents", "models"};
    const struct caller *caller = &call->caller;
    if (call_is_operator(call))
        return error_set(err, ERR_USAGE, NULL, "the operator is not a user of a server");
    json_set_string(call->reply, "user", caller->user);
    json_set_bool(call->reply, "admin", caller->admin);
    json_set_strings(call->reply, "groups", &caller->groups);
    for (size_t i = 0; i < COUNT(sections); i++) {
        struct list names = {0};
        permissions_list(call->config, caller, sections[i], &names);
        json_set_strings(call->reply, sections[i], &names);
        list_release(&names);
    }
    describe_agents(call->reply, call->config);
    double usd = server_user_setting(call->config, caller->user, "usd", -1), spent = 0;
    if (users_spent(call->store, caller->user, users_month(), &spent, err) < 0)
        return -1;
    cJSON *budget = json_set(call->reply, "budget", cJSON_CreateObject());
    json_set(budget, "usd", usd < 0 ? NULL : cJSON_CreateNumber(usd));
    json_set_number(budget, "spent", spent);
    return 0;
}

int op_get_usage(struct service_call *call, struct error *err)
{
    int64_t days = 30, today = (int64_t)clock_wall() / DAY_S;
    bool all = false;
    if (param_count(call, "days", 1, 3660, &days, err) < 0 ||
        param_flag(call, "all", &all, err) < 0)
        return -1;
    return users_spending(call->store, call->caller.user, all, (double)(today - days + 1) * DAY_S,
                          json_set(call->reply, "days", cJSON_CreateArray()), err);
}

int op_search(struct service_call *call, struct error *err)
{
    struct search_request request = {.user = call->caller.user,
                                     .query = json_string(call->params, "q", ""),
                                     .limit = DEFAULT_SEARCH_RESULTS};
    if (param_count(call, "limit", 1, MAX_SEARCH_RESULTS, &request.limit, err) < 0)
        return -1;
    return store_search(call->store, &request, call->reply, err);
}
