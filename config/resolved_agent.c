#include "config/resolved_agent.h"

#include <math.h>

#include "config/agent_graph.h"
#include "config/definition.h"
#include "config/definition_network.h"
#include "config/grader_agent.h"
#include "config/network_rules.h"
#include "config/task_sandbox.h"
#include "config/tool_kinds.h"

#define DEFAULT_TURN_LIMIT 1000
#define DEFAULT_SECONDS_LIMIT 43200
#define DEFAULT_REPEAT_LIMIT 8
#define DEFAULT_CHECK_TIMEOUT_S 1800

static const char *const default_tools[] = {"bash", "process", "read", "write",
                                            "edit", "glob",    "grep"};

/* Models call these out of habit, so the default tools include them. They are not listed in the
 * request, to keep it small. */
static const char *const unlisted_tools[] = {"apply_patch", "plan"};

static int find_agent(const struct config *config, const struct job_spec *spec, const cJSON **agent,
                      struct error *err)
{
    const char *name = job_spec_agent(spec);
    *agent = config_entry(config, "agents", name);
    if (*agent || streq(name, "default"))
        return 0;
    return config_unknown(config, "agents", "agent", name, err);
}

static bool works_on_files(const struct config *config, const char *name)
{
#define ROW(kind, needs_workspace) {#kind, needs_workspace},
    static const struct {
        const char *name;
        bool needs_workspace;
    } kinds[] = {TOOL_KINDS(ROW)};
#undef ROW
    const cJSON *tool = config_entry(config, "tools", name);
    for (size_t i = 0; i < COUNT(kinds); i++)
        if (streq(json_string(tool, "kind", name), kinds[i].name))
            return kinds[i].needs_workspace || json_get(tool, "vm");
    return true;
}

static bool has_workspace(const struct config *config, const struct job_spec *spec,
                          const cJSON *agent)
{
    const cJSON *name;
    cJSON_ArrayForEach(name, json_get(agent, "tools"))
        if (works_on_files(config, name->valuestring))
            return true;
    return !json_get(agent, "tools") || *or_default(spec->check, json_string(agent, "check", "")) ||
           *or_empty(spec->extra_check);
}

bool agent_config_needs_workspace(const struct config *config, const struct job_spec *spec)
{
    const cJSON *agent = config_entry(config, "agents", job_spec_agent(spec));
    while (!has_workspace(config, spec, agent)) {
        if (!json_get(agent, "then"))
            return false;
        agent = config_entry(config, "agents", json_string(agent, "then", ""));
    }
    return true;
}

/* Returns the name of the section's only entry, or else "default" if it has such an entry. */
static const char *default_entry(const struct config *config, const char *section)
{
    const cJSON *entries = json_get(config->root, section);
    if (cJSON_GetArraySize(entries) == 1)
        return entries->child->string;
    return json_get(entries, "default") ? "default" : NULL;
}

const char *agent_config_choose_model(struct config *config, const struct job_spec *spec,
                                      struct error *err)
{
    const cJSON *agent;
    if (find_agent(config, spec, &agent, err) < 0)
        return NULL;
    const char *vendor_model =
        config_add_vendor_model(config, or_default(spec->model, json_string(agent, "model", NULL)));
    if (vendor_model)
        return config_entry(config, "models", vendor_model)->string;
    return agent_config_find_model(config, spec, err);
}

const char *agent_config_find_model(const struct config *config, const struct job_spec *spec,
                                    struct error *err)
{
    const cJSON *agent;
    if (find_agent(config, spec, &agent, err) < 0)
        return NULL;
    const char *name = or_default(spec->model, json_string(agent, "model", NULL));
    if (!name)
        name = default_entry(config, "models");
    const cJSON *model = config_entry(config, "models", name);
    if (model)
        return model->string;
    if (!cJSON_GetArraySize(json_get(config->root, "models")))
        error_fill(
            err, ERR_USAGE,
            "Export ANTHROPIC_API_KEY or OPENAI_API_KEY, or run `reins init` and name a model "
            "in the config.",
            "there is no model");
    else if (name)
        config_unknown(config, "models", "model", name, err);
    else
        error_fill(err, ERR_USAGE, "Choose with --model, or set the agent's \"model\".",
                   "the config has several models, and none is chosen");
    return NULL;
}

static cJSON *member(cJSON *object, const char *key, cJSON *(*make)(void))
{
    cJSON *found = json_get(object, key);
    return found ? found : json_set(object, key, make());
}

static cJSON *copy_or_empty(const cJSON *entry)
{
    return entry ? cJSON_Duplicate(entry, true) : cJSON_CreateObject();
}

/* Copies the entries that the VM's "secrets" name into "granted", so that whoever gets the VM's
 * settings does not need the config. */
static void add_network(const struct config *config, const struct job_spec *spec, cJSON *vm)
{
    const cJSON *name;
    struct list hosts = {0};
    cJSON_ArrayForEach(name, json_get(vm, "secrets"))
        json_set(member(vm, "granted", cJSON_CreateObject), name->valuestring,
                 copy_or_empty(config_entry(config, "secrets", name->valuestring)));
    if (!spec->allow.count)
        return;
    if (streq(json_string(vm, "network", ""), "open"))
        list_add(&hosts, "*:*");
    json_strings(json_get(vm, "network"), &hosts);
    json_set_strings(vm, "configured_network", &hosts);
    list_extend(&hosts, &spec->allow);
    json_set_strings(vm, "network", &hosts);
    list_release(&hosts);
}

static int add_vm(const struct config *config, const struct job_spec *spec, const char *name,
                  cJSON *resolved, struct error *err)
{
    const cJSON *entry = config_entry(config, "vms", name);
    bool is_for_tasks = !entry && task_sandbox_of(spec) && !spec->vm && streq(name, TASK_VM);
    if (!entry && !streq(name, "local") && !is_for_tasks)
        return config_unknown(config, "vms", "VM", name, err);
    cJSON *vm = json_set(json_get(resolved, "vms"), name,
                         is_for_tasks ? task_sandbox_default_vm() : copy_or_empty(entry));
    if (streq(name, json_string(resolved, "vm", NULL)) &&
        task_sandbox_apply(spec, name, vm, err) < 0)
        return -1;
    json_merge(vm, json_get(spec->trial, "vm"));
    add_network(config, spec, vm);
    if (spec->setup)
        json_set_string(vm, "setup", or_empty(spec->setup));
    if (spec->image && strstr("container qemu command", json_string(vm, "driver", "local")))
        json_set_string(vm, "image", or_empty(spec->image));
    json_merge(member(vm, "env", cJSON_CreateObject), spec->env);
    if (spec->mounts.count && !streq(json_string(vm, "driver", "local"), "local"))
        return error_set(err, ERR_USAGE, "Leave out --mount, or choose a local VM.",
                         "the VM \"%s\" cannot mount this machine's folders", name);
    for (size_t i = 0; i < spec->mounts.count; i++)
        cJSON_AddItemToArray(member(vm, "mounts", cJSON_CreateArray),
                             cJSON_CreateString(spec->mounts.items[i]));
    return 0;
}

static int add_tool(const struct config *config, const struct job_spec *spec, const char *name,
                    cJSON *resolved, struct error *err)
{
    cJSON *tool = copy_or_empty(config_entry(config, "tools", name));
    cJSON_AddItemToArray(json_get(resolved, "tools"), tool);
    json_set_string(tool, "name", name);
    if (!json_get(tool, "kind"))
        json_set_string(tool, "kind", name);
    const cJSON *secret = config_entry(config, "secrets", json_string(tool, "secret", NULL));
    if (secret)
        json_set(tool, "secret_entry", cJSON_Duplicate(secret, true));
    if (streq(json_string(tool, "kind", ""), "ci")) {
        json_set(tool, "git", copy_or_empty(json_get(config->root, "git")));
        json_set_string(tool, "project_repo", spec->repo);
    }
    const char *vm = json_string(tool, "vm", NULL);
    return vm ? add_vm(config, spec, vm, resolved, err) : 0;
}

static bool needs_own_vm(const cJSON *resolved)
{
    const cJSON *tool;
    cJSON_ArrayForEach(tool, json_get(resolved, "tools"))
        if (streq(json_string(tool, "kind", ""), "bash") && !json_get(tool, "vm"))
            return true;
    return *json_string(resolved, "check", "");
}

static const char *first_tool_vm(const cJSON *resolved)
{
    const cJSON *vms = json_get(resolved, "vms");
    return vms->child ? vms->child->string : NULL;
}

static int choose_vm(const struct config *config, const struct job_spec *spec, cJSON *resolved,
                     struct error *err)
{
    const char *name =
        or_default(spec->vm, json_string(resolved, "vm", default_entry(config, "vms")));
    name = or_default(task_sandbox_choose_vm(config, spec), name);
    if (!name)
        name = first_tool_vm(resolved);
    if (!name && cJSON_GetArraySize(json_get(config->root, "vms")) && needs_own_vm(resolved))
        return error_set(err, ERR_USAGE, "Choose with --vm, or set the agent's \"vm\".",
                         "the config has several VMs, and none is chosen");
    char *chosen = xstrdup(name ? name : "local");
    json_set_string(resolved, "vm", chosen);
    int result = add_vm(config, spec, chosen, resolved, err);
    free(chosen);
    return result;
}

static void add_fetch_rules(cJSON *resolved)
{
    const cJSON *vm = json_get(json_get(resolved, "vms"), json_string(resolved, "vm", ""));
    cJSON *tool;
    cJSON_ArrayForEach(tool, json_get(resolved, "tools"))
        if (streq(json_string(tool, "kind", ""), "web_fetch"))
            json_set(tool, "rules", network_rules_of(vm));
}

static void add_common_policy(const struct config *config, cJSON *resolved)
{
    const cJSON *rule;
    int at = 0;
    cJSON_ArrayForEach(rule, json_get(config->root, "policy"))
        cJSON_InsertItemInArray(member(resolved, "policy", cJSON_CreateArray), at++,
                                cJSON_Duplicate(rule, true));
}

static void add_hide_of_others(const struct config *config, const char *own, struct list *patterns)
{
    const cJSON *agent, *pattern;
    cJSON_ArrayForEach(agent, json_get(config->root, "agents"))
        cJSON_ArrayForEach(pattern, json_get(agent, "hide"))
            if (!streq(agent->string, own) && !streq(agent->string, "default") &&
                *pattern->valuestring != '!')
                list_add(patterns, pattern->valuestring);
}

/* A later pattern wins, so an agent's "!" can override another agent's rule, but not the
 * project's. */
void agent_config_list_hidden(const struct config *config, const struct job_spec *spec,
                              struct list *patterns)
{
    const char *name = job_spec_agent(spec);
    json_strings(json_get(config_entry(config, "agents", "default"), "hide"), patterns);
    if (spec->owner && spec->project_name && !spec->tree)
        add_hide_of_others(config, name, patterns);
    if (!streq(name, "default"))
        json_strings(json_get(config_entry(config, "agents", name), "hide"), patterns);
    list_extend(patterns, &spec->hide);
}

static void set_hide(const struct config *config, const struct job_spec *spec, cJSON *resolved)
{
    struct list patterns = {0};
    agent_config_list_hidden(config, spec, &patterns);
    if (patterns.count)
        json_set_strings(resolved, "hide", &patterns);
    list_release(&patterns);
}

/* An agent with a policy does not get these, since its rules were not written with them in mind. */
static void add_unlisted_tools(const struct config *config, cJSON *resolved)
{
    for (size_t i = 0; !json_get(resolved, "policy") && i < COUNT(unlisted_tools); i++) {
        if (config_entry(config, "tools", unlisted_tools[i]))
            continue;
        cJSON *tool = json_push(json_get(resolved, "tools"));
        json_set_string(tool, "name", unlisted_tools[i]);
        json_set_string(tool, "kind", unlisted_tools[i]);
        json_set_bool(tool, "unlisted", true);
    }
}

/* The caller's extra check comes last, so that it cannot tamper with the copy of the project on
 * which the operator's check runs. */
static void add_checks(const struct job_spec *spec, cJSON *resolved)
{
    const char *commands[] = {or_default(spec->check, json_string(resolved, "check", "")),
                              or_empty(spec->extra_check)};
    struct list checks = {0};
    struct buf all = {0};
    for (size_t i = 0; i < COUNT(commands); i++) {
        if (!*commands[i] || list_has(&checks, commands[i]))
            continue;
        buf_printf(&all, "%s%s", checks.count ? " && " : "", commands[i]);
        list_add(&checks, commands[i]);
    }
    json_set_strings(resolved, "checks", &checks);
    json_set_string(resolved, "check", buf_text(&all));
    list_release(&checks);
    buf_release(&all);
}

static void remove_key(cJSON *object, const char *key)
{
    cJSON_DeleteItemFromObjectCaseSensitive(object, key);
}

/* A trial learns nothing from other jobs, leaves them nothing, and publishes nothing. */
static void isolate_trial(cJSON *resolved)
{
    cJSON *tools = json_get(resolved, "tools"), *vm;
    for (cJSON *tool = tools->child, *next; tool; tool = next) {
        next = tool->next;
        if (streq(json_string(tool, "kind", ""), "recall"))
            cJSON_Delete(cJSON_DetachItemViaPointer(tools, tool));
    }
    cJSON_ArrayForEach(vm, json_get(resolved, "vms"))
        remove_key(vm, "keep");
    json_set_bool(resolved, "memory", false);
    json_set_bool(resolved, "workspace", true);
    remove_key(resolved, "publish");
    remove_key(resolved, "notify");
}

/* A task's own solution needs only a shell, and is not held to the agent's rules. */
static void keep_only_shell(cJSON *resolved)
{
    static const char *const keys[] = {"policy", "then", "check", "checks", "protect", "limits"};
    for (size_t i = 0; i < COUNT(keys); i++)
        remove_key(resolved, keys[i]);
    json_set(resolved, "tools", json_parse_text("[{\"name\": \"bash\", \"kind\": \"bash\"}]"));
}

void agent_config_list_tools(const cJSON *entry, struct list *tools)
{
    const cJSON *name;
    cJSON_ArrayForEach(name, json_get(entry, "tools"))
        list_add_once(tools, name->valuestring);
    for (size_t i = 0; !json_get(entry, "tools") && i < COUNT(default_tools); i++)
        list_add(tools, default_tools[i]);
}

static cJSON *resolve_entry(const struct config *config, const struct job_spec *spec,
                            const cJSON *agent, struct error *err)
{
    struct list tools = {0};
    agent_config_list_tools(agent, &tools);
    cJSON *resolved = copy_or_empty(agent);
    json_set_string(resolved, "name", job_spec_agent(spec));
    json_set(resolved, "tools", cJSON_CreateArray());
    json_set(resolved, "vms", cJSON_CreateObject());
    json_set_bool(resolved, "workspace", has_workspace(config, spec, agent));
    add_common_policy(config, resolved);
    set_hide(config, spec, resolved);
    agent_graph_inherit(config, spec, resolved);
    add_checks(spec, resolved);
    int result = 0;
    for (size_t i = 0; result == 0 && i < tools.count; i++)
        result = add_tool(config, spec, tools.items[i], resolved, err);
    list_release(&tools);
    if (!json_get(agent, "tools"))
        add_unlisted_tools(config, resolved);
    if (result == 0 && choose_vm(config, spec, resolved, err) == 0) {
        add_fetch_rules(resolved);
        agent_graph_adjust(config, spec, resolved);
        if (spec->trial)
            isolate_trial(resolved);
        if (json_get(spec->trial, "solver"))
            keep_only_shell(resolved);
        return resolved;
    }
    cJSON_Delete(resolved);
    return NULL;
}

static cJSON *resolve(const struct config *config, const struct job_spec *spec, struct error *err)
{
    const cJSON *agent;
    if (find_agent(config, spec, &agent, err) < 0)
        return NULL;
    if (!spec->definition)
        return resolve_entry(config, spec, agent, err);
    cJSON *defined = definition_make_agent(spec->definition, agent);
    cJSON *resolved = resolve_entry(config, spec, defined, err);
    if (resolved) {
        definition_apply(spec->definition, resolved);
        definition_apply_network(spec->definition, agent, resolved);
    }
    cJSON_Delete(defined);
    return resolved;
}

static struct agent_limits parse_limits(const cJSON *limits)
{
    const cJSON *usd = cJSON_GetObjectItemCaseSensitive(limits, "usd");
    return (struct agent_limits){.turns = json_number(limits, "turns", DEFAULT_TURN_LIMIT),
                                 .seconds = json_number(limits, "seconds", DEFAULT_SECONDS_LIMIT),
                                 .repeats = json_number(limits, "repeats", DEFAULT_REPEAT_LIMIT),
                                 .usd = cJSON_IsNumber(usd) ? usd->valuedouble : INFINITY,
                                 .has_usd_amount = cJSON_IsNumber(usd),
                                 .sets_usd = usd != NULL};
}

int agent_config_resolve(struct agent_config *agent, const struct config *config,
                         const struct job_spec *spec, struct error *err)
{
    cJSON *json = resolve(config, spec, err);
    *agent = (struct agent_config){0};
    if (!json)
        return -1;
    if (spec->is_grader)
        grader_agent_adjust(json);
    const char *check = json_string(json, "check", "");
    const cJSON *vm = json_get(json_get(json, "vms"), json_string(json, "vm", ""));
    *agent = (struct agent_config){.json = json,
                                   .name = json_string(json, "name", ""),
                                   .next_agent = json_string(json, "then", NULL),
                                   .has_workspace = json_bool(json, "workspace", true),
                                   .has_mnt = json_bool(vm, "mnt", false),
                                   .is_memory_off = !json_bool(json, "memory", true),
                                   .limits = parse_limits(json_get(json, "limits")),
                                   .check = *check ? check : NULL,
                                   .checks = json_get(json, "checks"),
                                   .prompt = json_string(json, "prompt", ""),
                                   .hide = json_get(json, "hide"),
                                   .include = json_get(json, "include"),
                                   .protect = json_get(json, "protect"),
                                   .check_timeout_s =
                                       json_number(json, "check_s", DEFAULT_CHECK_TIMEOUT_S),
                                   .vm_name = json_string(json, "vm", ""),
                                   .vms = json_get(json, "vms"),
                                   .tools = json_get(json, "tools"),
                                   .policy = json_get(json, "policy"),
                                   .publish = json_get(json, "publish"),
                                   .webhooks = json_get(json, "notify")};
    return 0;
}

void agent_config_release(struct agent_config *agent)
{
    cJSON_Delete(agent->json);
    *agent = (struct agent_config){0};
}

const cJSON *agent_config_vm(const struct agent_config *agent, const char *vm_name)
{
    return vm_name ? json_get(agent->vms, vm_name) : NULL;
}

const char *agent_config_vm_of_tool(const struct agent_config *agent, const cJSON *tool)
{
    return json_string(tool, "vm", agent->vm_name);
}
