/* The read-only operations that are about no single job: the caller's own rights and spending,
 * and search. */
#include "actors/service/internal.h"
#include "config/resolved_agent.h"
#include "store/permissions.h"
#include "store/search/search.h"

#define DEFAULT_SEARCH_RESULTS 20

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

/* Sets the "agents" and "models" that the caller may use on this project, which may be NULL. */
static void list_choices(const struct service_call *call, const char *project, cJSON *choices)
{
    static const char *const sections[] = {
        [ALLOWED_AGENTS] = "agents", [ALLOWED_MODELS] = "models"};
    struct allowed_scope scope = call_allowed_scope(call, project);
    for (enum allowed_kind kind = 0; kind < COUNT(sections); kind++) {
        struct list names = {0};
        permissions_list(call->config, &call->caller, sections[kind], &names);
        allowed_filter(&scope, kind, &names);
        json_set_strings(choices, sections[kind], &names);
        list_release(&names);
    }
}

int op_describe_caller(struct service_call *call, struct error *err)
{
    const struct caller *caller = &call->caller;
    if (call_is_operator(call))
        return error_set(err, ERR_USAGE, NULL, "the operator is not a user of a server");
    json_set_string(call->reply, "user", caller->user);
    json_set_bool(call->reply, "admin", caller->admin);
    json_set_strings(call->reply, "groups", &caller->groups);
    struct list projects = {0};
    permissions_list(call->config, caller, "projects", &projects);
    json_set_strings(call->reply, "projects", &projects);
    list_choices(call, NULL, call->reply);
    cJSON *limits = json_set(call->reply, "project_limits", cJSON_CreateObject());
    for (size_t i = 0; i < projects.count; i++) {
        const cJSON *entry = config_entry(call->config, "projects", projects.items[i]);
        if (json_get(entry, "agents") || json_get(entry, "models"))
            list_choices(call, entry->string,
                         json_set(limits, entry->string, cJSON_CreateObject()));
    }
    list_release(&projects);
    describe_agents(call->reply, call->config);
    return call_describe_budgets(call, err);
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
