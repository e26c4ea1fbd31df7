#include "store/permissions.h"

#include "base/log.h"
#include "base/schema.h"
#include "config/allowed.h"
#include "config/resolved_agent.h"

void permissions_list(const struct config *config, const struct caller *caller, const char *section,
                      struct list *names)
{
    const cJSON *entry;
    if (streq(section, "agents") && !config_entry(config, section, "default"))
        list_add(names, "default");
    cJSON_ArrayForEach(entry, json_get(config->root, section))
        if (caller_is_among(caller, json_get(entry, "groups")))
            list_add(names, entry->string);
}

static int check_allowed(const struct config *config, const struct caller *caller,
                         const char *section, const char *what, const char *name, struct error *err)
{
    struct list allowed = {0};
    permissions_list(config, caller, section, &allowed);
    int result = 0;
    if (!list_has(&allowed, name) && config_entry(config, section, name))
        result = error_set(err, ERR_DENIED, "Ask the operator to add you to one of its groups.",
                           "the %s \"%.100s\" is not open to %s", what, name, caller->user);
    else if (!list_has(&allowed, name))
        result = schema_unknown(err, what, name, &allowed);
    list_release(&allowed);
    return result;
}

/* Returns a zeroed struct if the agent's settings are inconsistent. A job that uses it reports why.
 */
static struct agent_config resolve_agent(const struct config *config, const char *agent)
{
    struct error err;
    const struct job_spec spec = {.agent = (char *)agent};
    struct agent_config resolved;
    if (agent_config_resolve(&resolved, config, &spec, &err) < 0)
        log_failure(LOG_DEBUG, &err, "cannot resolve the agent %s", agent);
    return resolved;
}

static bool lacks_isolation(const cJSON *vm)
{
    return streq(json_string(vm, "driver", ""), "ssh") && !json_bool(vm, "box", false) &&
           !json_bool(vm, "shared", false);
}

static bool share_a_host(const cJSON *one, const cJSON *other)
{
    struct list hosts = {0};
    const cJSON *host;
    bool shares = false;
    json_strings(json_get(one, "hosts"), &hosts);
    cJSON_ArrayForEach(host, json_get(other, "hosts"))
        shares |= list_has(&hosts, host->valuestring);
    list_release(&hosts);
    return shares;
}

static bool can_reach(const struct config *config, const cJSON *user, const cJSON *vm)
{
    struct caller caller = {.admin = json_bool(user, "admin", false)};
    struct list agents = {0};
    bool reaches = false;
    json_strings(json_get(user, "groups"), &caller.groups);
    permissions_list(config, &caller, "agents", &agents);
    for (size_t i = 0; !reaches && i < agents.count; i++) {
        struct agent_config resolved = resolve_agent(config, agents.items[i]);
        const cJSON *other;
        cJSON_ArrayForEach(other, resolved.vms)
            reaches |= share_a_host(vm, other);
        agent_config_release(&resolved);
    }
    list_release(&agents);
    caller_release(&caller);
    return reaches;
}

/* Fails if another user can run jobs on one of the VM's hosts. Admins do not count, since they can
 * see every job anyway. */
static int check_sole_user(struct store *store, const struct config *config,
                           const struct caller *caller, const cJSON *vm, struct error *err)
{
    cJSON *users = cJSON_CreateArray();
    const cJSON *user;
    int result = users_list(store, NULL, users, err);
    cJSON_ArrayForEach(user, users)
        if (result == 0 && !json_bool(user, "admin", false) &&
            !streq(json_string(user, "name", ""), caller->user) && can_reach(config, user, vm))
            result =
                error_set(err, ERR_DENIED,
                          "The operator can give it \"box\": true, or mark it \"shared\": true.",
                          "jobs on the VM \"%s\" can read each other, and it is open to several "
                          "users",
                          vm->string);
    cJSON_Delete(users);
    return result;
}

static int check_agent(struct store *store, const struct config *config,
                       const struct caller *caller, const char *agent, const char *project,
                       struct error *err)
{
    if (check_allowed(config, caller, "agents", "agent", agent, err) < 0 ||
        (project && check_allowed(config, caller, "projects", "project", project, err) < 0))
        return -1;
    if (allowed_check(&(struct allowed_scope){config, &caller->groups, project}, ALLOWED_AGENTS,
                      agent, err) < 0)
        return -1;
    struct agent_config resolved = resolve_agent(config, agent);
    const cJSON *vm;
    int result = 0;
    cJSON_ArrayForEach(vm, resolved.vms)
        if (result == 0 && lacks_isolation(vm))
            result = check_sole_user(store, config, caller, vm, err);
    agent_config_release(&resolved);
    return result;
}

int permissions_check(struct store *store, const struct config *config, const struct caller *caller,
                      const char *agent, const char *project, struct error *err)
{
    for (; agent; agent = json_string(config_entry(config, "agents", agent), "then", NULL))
        if (check_agent(store, config, caller, agent, project, err) < 0)
            return -1;
    return 0;
}

int permissions_check_job(struct store *store, const struct config *config,
                          const struct caller *caller, const cJSON *summary, struct error *err)
{
    return permissions_check(
        store, config, caller, json_string(summary, "agent", "default"),
        json_get(summary, "uploaded") ? NULL : json_string(summary, "project", NULL), err);
}
