/* What would make an agent's jobs fail although the config is valid. Only problems are reported. */
#include "cli/commands/check/checker.h"
#include "config/resolved_agent.h"
#include "store/job/spec.h"
#include "vm/drivers/host_program.h"

static bool has_usd(const cJSON *entries)
{
    const cJSON *entry;
    cJSON_ArrayForEach(entry, entries)
        if (json_get(entry, "usd"))
            return true;
    return false;
}

static bool has_budget(const cJSON *server)
{
    return json_get(server, "usd") || json_get(json_get(server, "each_user"), "usd") ||
           has_usd(json_get(server, "users")) || has_usd(json_get(server, "groups"));
}

/* Without a server, --vm and --model can choose what the agent leaves open. */
static int try_agent(const struct config *config, const char *name, struct error *err)
{
    const cJSON *server = json_get(config->root, "server");
    struct job_spec spec = {.agent = (char *)name};
    struct agent_config agent;
    if (agent_config_resolve(&agent, config, &spec, err) < 0)
        return server ? -1 : 0;
    bool needs_price = agent.limits.has_usd_amount || has_budget(server);
    agent_config_release(&agent);
    const char *model = needs_price ? agent_config_find_model(config, &spec, err) : NULL;
    return model ? spec_check_prices(config, model, err) : 0;
}

static void check_agent(const struct checker *checker, const char *name)
{
    struct error err;
    if (try_agent(checker->config, name, &err) < 0)
        checker_report(checker, "agent", name, NULL, -1, &err);
}

static void check_base_agent(const struct checker *checker, const cJSON *allowance)
{
    const char *name = json_string(allowance, "base_agent", "default");
    struct error err;
    if (streq(name, "default") || config_entry(checker->config, "agents", name))
        return;
    config_unknown(checker->config, "agents", "agent", name, &err);
    error_context(&err, "the \"base_agent\" of %s", allowance->string);
    checker_report(checker, "agent", name, NULL, -1, &err);
}

void check_agents(const struct checker *checker)
{
    const cJSON *root = checker->config->root, *server = json_get(root, "server"), *entry;
    if (!cJSON_GetArraySize(json_get(root, "agents")))
        check_agent(checker, "default");
    cJSON_ArrayForEach(entry, json_get(root, "agents"))
        check_agent(checker, entry->string);
    check_base_agent(checker, json_get(server, "each_user"));
    cJSON_ArrayForEach(entry, json_get(server, "users"))
        check_base_agent(checker, entry);
}

/* Secrets' commands and MCP servers are run by their own checks. */
static void check_program(void *checker, const cJSON *argv, const cJSON *entry)
{
    const char *name = or_empty(cJSON_GetStringValue(argv->child ? argv->child : argv));
    bool is_policy = json_get(entry, "program");
    struct error err;
    if ((!is_policy && !json_get(entry, "driver")) || host_program_exists(name))
        return;
    error_fill(&err, ERR_FAILED, "Install it or correct its path, and make it executable.",
               "%s needs it, but it cannot be run", is_policy ? "a policy" : "a VM");
    checker_report(checker, "program", name, NULL, -1, &err);
}

void check_named_programs(const struct checker *checker)
{
    config_each_program(checker->config->root, check_program, (void *)checker);
}
