/* Checks what a caller names against the network of the config's VM. */
#include "actors/broker/allowlist.h"
#include "actors/service/objects/network.h"
#include "config/definition.h"
#include "config/definition_network.h"
#include "config/network_rules.h"
#include "config/resolved_agent.h"
#include "config/url_host.h"
#include "store/permissions.h"

static const char *base_agent(const struct service_call *call)
{
    return definition_base_agent(call->config, call->caller.user);
}

cJSON *ceiling_vm(const struct service_call *call, struct error *err)
{
    const struct job_spec spec = {.agent = (char *)base_agent(call)};
    struct agent_config agent;
    if (permissions_check(call->store, call->config, &call->caller, spec.agent, NULL, err) < 0 ||
        agent_config_resolve(&agent, call->config, &spec, err) < 0)
        return NULL;
    cJSON *vm = cJSON_Duplicate(agent_config_vm(&agent, agent.vm_name), true);
    agent_config_release(&agent);
    return vm;
}

bool ceiling_has_network_tools(const struct service_call *call)
{
    return definition_may_reach_network(config_entry(call->config, "agents", base_agent(call)));
}

/* Even "open" does not allow a private address that no rule names. */
static bool is_unlisted_private(const cJSON *network, const struct host_rule *wanted)
{
    const cJSON *item;
    struct host_rule rule;
    if (!host_is_address(wanted->host) || !address_is_private(wanted->host))
        return false;
    cJSON_ArrayForEach(item, network)
        if (host_rule_parse(item->valuestring, &rule) && streq(rule.host, wanted->host))
            return false;
    return true;
}

int ceiling_check_host(const cJSON *vm, const char *host, struct error *err)
{
    const cJSON *network = json_get(vm, "network");
    struct host_rule rule;
    if (!host_rule_parse(host, &rule) || rule.is_plain)
        return error_set(err, ERR_USAGE,
                         "Write it like api.example.com or *.example.com, with no scheme or path.",
                         "\"%.300s\" is not a host", host);
    if (network_rules_cover(network, host) && !is_unlisted_private(network, &rule))
        return 0;
    return error_set(err, ERR_DENIED, "The operator can add it to the VM's \"network\".",
                     "this server does not allow the host %s", host);
}

int check_web_url(const char *url, struct error *err)
{
    struct url_host target;
    if (url_host_parse(&target, url) && !target.has_login && !json_has_nul(url))
        return 0;
    return error_set(err, ERR_USAGE, NULL,
                     "the URL must be http or https, and have no user name or password");
}

int ceiling_check_url(const struct service_call *call, const char *url, struct error *err)
{
    struct url_host target;
    if (check_web_url(url, err) < 0)
        return -1;
    if (!ceiling_has_network_tools(call))
        return error_set(err, ERR_DENIED, "The operator can give the base agent web_fetch.",
                         "this server lets your agents reach no host");
    url_host_parse(&target, url);
    cJSON *vm = ceiling_vm(call, err);
    int result = vm ? ceiling_check_host(vm, target_text(target.host, target.port).text, err) : -1;
    cJSON_Delete(vm);
    return result;
}
