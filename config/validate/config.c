#include "config/validate/config.h"

#include "base/schema.h"
#include "config/agent_graph.h"
#include "config/allowed.h"
#include "config/hosts.h"
#include "config/oidc.h"
#include "config/repo_folders.h"
#include "config/validate/platforms.h"
#include "config/validate/webhooks.h"

/* Checks one entry of a section. The header describes the form of the error's cause. */
typedef int rule_function(const struct config *config, const cJSON *entry, struct error *err);

int rule_at_key(struct error *err, const char *key)
{
    error_context(err, ".%s", key);
    return -1;
}

int rule_needs(const cJSON *entry, const char *key, struct error *err)
{
    if (json_get(entry, key))
        return 0;
    return error_set(err, ERR_USAGE, "Add it.", ": \"%s\" is missing", key);
}

int rule_refers(const struct config *config, const cJSON *entry, const char *key,
                const char *section, struct error *err)
{
    const char *name = json_string(entry, key, NULL);
    if (!name || config_entry(config, section, name) ||
        (streq(section, "vms") && streq(name, "local")))
        return 0;
    config_unknown(config, section, streq(section, "vms") ? "VM" : "model", name, err);
    return rule_at_key(err, key);
}

int rule_check_secret(const cJSON *secret, const char *key, struct error *err)
{
    int sources =
        !!json_get(secret, "env") + !!json_get(secret, "file") + !!json_get(secret, "command");
    if (!cJSON_IsObject(secret) || sources == 1)
        return 0;
    return error_set(err, ERR_USAGE, "Give one of \"env\", \"file\" and \"command\".",
                     ".%s: a secret has exactly one source", key);
}

static int check_variable(const char *name, struct error *err)
{
    if (!*name || name[strspn(name, LETTERS)] || strchr("0123456789", *name))
        return error_set(err, ERR_USAGE, "Use letters, digits and underscores.",
                         "\"%.100s\" is not a variable's name", name);
    return 0;
}

int config_check_env(const cJSON *env, struct error *err)
{
    const cJSON *variable;
    cJSON_ArrayForEach(variable, env)
        if (check_variable(variable->string, err) < 0)
            return -1;
    return 0;
}

int rule_check_headers(const cJSON *headers, struct error *err)
{
    const cJSON *header;
    cJSON_ArrayForEach(header, headers) {
        const char *name = header->string;
        if (!*name || name[strspn(name, LETTERS "-.")] ||
            (cJSON_IsString(header) && strpbrk(header->valuestring, "\r\n")))
            return error_set(err, ERR_USAGE, "Give a plain name and a value of one line.",
                             ".headers: \"%.100s\" is not a valid header", name);
        if (rule_check_secret(header, "headers", err) < 0)
            return -1;
    }
    return 0;
}

static int check_model(const struct config *config, const cJSON *model, struct error *err)
{
    if (rule_refers(config, model, "fallback", "models", err) < 0)
        return -1;
    if (streq(json_string(model, "api", ""), "replay"))
        return rule_needs(model, "file", err);
    if (config_check_platform(model, err) < 0 || rule_needs(model, "model", err) < 0)
        return -1;
    const char *url = json_string(model, "url", NULL);
    if (url && !starts_with(url, "http://") && !starts_with(url, "https://"))
        return error_set(err, ERR_USAGE, "Begin it with https:// or http://.", ".url: not a URL");
    if (cJSON_IsNumber(json_get(model, "thinking")) &&
        !streq(json_string(model, "api", ""), "anthropic"))
        return error_set(err, ERR_USAGE, "Give \"low\", \"medium\" or \"high\".",
                         ".thinking: only the anthropic protocol takes a number of tokens");
    return rule_check_headers(json_get(model, "headers"), err);
}

static int check_box_minimums(const cJSON *vm, struct error *err)
{
    static const char *const keys[] = {"memory_mb", "processes", "disk_mb"};
    for (size_t i = 0; i < COUNT(keys); i++)
        if (json_count(vm, keys[i], 16) < 16)
            return error_set(err, ERR_USAGE, "Give 16 or more.",
                             ".%s: too little for the box's own sshd and shell", keys[i]);
    return 0;
}

static int check_box_settings(const cJSON *vm, struct error *err)
{
    static const char *const keys[] = {"memory_mb", "processes", "cpus", "min_free_disk_mb"};
    static const char *const other_keys[] = {"mounts",  "copy_on_write", "cache_mb",
                                             "state_s", "state_mb",      "mnt"};
    for (size_t i = 0; i < COUNT(keys); i++)
        if (json_get(vm, keys[i]) && !json_bool(vm, "box", false))
            return error_set(err, ERR_USAGE, "Add \"box\": true.",
                             ".%s: on an ssh host, only a box has limits", keys[i]);
    for (size_t i = 0; i < COUNT(other_keys); i++)
        if (json_get(vm, other_keys[i]) && !json_bool(vm, "box", false))
            return error_set(err, ERR_USAGE, "Add \"box\": true, or remove it.",
                             ".%s: on an ssh host this needs a box", other_keys[i]);
    return check_box_minimums(vm, err);
}

static int check_vm_settings(const cJSON *vm, const char *driver, struct error *err)
{
    if (streq(driver, "local") && check_box_minimums(vm, err) < 0)
        return -1;
    if (streq(driver, "ssh") && check_box_settings(vm, err) < 0)
        return -1;
    if (*json_string(vm, "workdir", "/") != '/' || streq(json_string(vm, "workdir", ""), "/"))
        return error_set(err, ERR_USAGE, "Give a path such as /testbed.",
                         ".workdir: not the absolute path of a project's folder");
    if (json_bool(vm, "keep", false) && (json_get(vm, "workdir") || json_count(vm, "warm", 0)))
        return error_set(err, ERR_USAGE, "Remove one of them.",
                         ".keep: a kept VM is used again, so it cannot have \"%s\"",
                         json_get(vm, "workdir") ? "workdir" : "warm");
    if (json_bool(vm, "keep", false) && json_bool(vm, "mnt", false))
        return error_set(err, ERR_USAGE, "Remove one of them.",
                         ".keep: a kept VM is used again, so it cannot have \"mnt\"");
    if (json_get(vm, "suspend") || json_get(vm, "resume"))
        if (rule_needs(vm, "suspend", err) < 0 || rule_needs(vm, "resume", err) < 0)
            return -1;
    if (streq(driver, "command") &&
        (rule_needs(vm, "create", err) < 0 || rule_needs(vm, "destroy", err) < 0))
        return -1;
    return streq(driver, "ssh") ? rule_needs(vm, "hosts", err) : 0;
}

static int check_named_secret(const struct config *config, const cJSON *secret, struct error *err)
{
    (void)config;
    const cJSON *path;
    if (rule_check_secret(secret, "env", err) < 0)
        return error_set(err, ERR_USAGE, err->remedy, ": a secret has exactly one source");
    if (json_get(secret, "as") && check_variable(json_string(secret, "as", ""), err) < 0)
        return rule_at_key(err, "as");
    cJSON_ArrayForEach(path, json_get(secret, "paths"))
        if (*path->valuestring != '/')
            return error_set(err, ERR_USAGE, "Begin it with a slash.",
                             ".paths: \"%.100s\" is not a URL's path", path->valuestring);
    if (host_rules_check(json_get(secret, "hosts"), true, err) < 0)
        return rule_at_key(err, "hosts");
    return 0;
}

static int check_vm_secret(const struct config *config, const char *name, struct error *err)
{
    const cJSON *secret = config_entry(config, "secrets", name);
    if (!secret)
        return config_unknown(config, "secrets", "secret", name, err);
    if (!cJSON_GetArraySize(json_get(secret, "hosts")) || !config_secret_variable(secret))
        return error_set(err, ERR_USAGE, "Add it to the secret.",
                         "a VM cannot use \"%.100s\", which has no \"%s\"", name,
                         config_secret_variable(secret) ? "hosts" : "as");
    return 0;
}

static int check_network(const struct config *config, const cJSON *vm, struct error *err)
{
    static const char *const keys[] = {"network", "setup_network"};
    const cJSON *item;
    char host[MAX_HOST];
    for (size_t i = 0; i < COUNT(keys); i++)
        if (host_rules_check(json_get(vm, keys[i]), false, err) < 0)
            return rule_at_key(err, keys[i]);
    cJSON_ArrayForEach(item, json_get(vm, "secrets"))
        if (check_vm_secret(config, item->valuestring, err) < 0)
            return rule_at_key(err, "secrets");
    cJSON_ArrayForEach(item, json_get(vm, "resolve"))
        if (!host_normalize(host, item->string, strlen(item->string)) ||
            !host_is_address(item->valuestring))
            return error_set(err, ERR_USAGE, "Write it like {\"git.corp\": \"10.0.0.5\"}.",
                             ".resolve: \"%.100s\" is not a name with an address", item->string);
    return 0;
}

static int check_vm(const struct config *config, const cJSON *vm, struct error *err)
{
    static const struct {
        const char *key, *drivers;
    } driver_keys[] = {{"hosts", "ssh or container"},
                       {"slots", "ssh or container"},
                       {"key", "ssh, container or command"},
                       {"known_hosts", "ssh, container or command"},
                       {"jump", "ssh, container or command"},
                       {"ssh_config", "ssh, container or command"},
                       {"root", "ssh, container or command"},
                       {"box", "ssh"},
                       {"shared", "ssh"},
                       {"mounts", "local, ssh or container"},
                       {"image", "container, qemu or command"},
                       {"workdir", "container, qemu or command"},
                       {"memory_mb", "local, ssh, container or qemu"},
                       {"min_free_disk_mb", "local, ssh or container"},
                       {"disk_mb", "local or qemu"},
                       {"copy_on_write", "local or ssh"},
                       {"cache_mb", "local, ssh, container or qemu"},
                       {"state_s", "local, ssh, container or qemu"},
                       {"state_mb", "local, ssh, container or qemu"},
                       {"processes", "local, ssh or container"},
                       {"cpus", "local, ssh, container or qemu"},
                       {"boot_s", "qemu or command"},
                       {"engine", "container"},
                       {"engine_args", "container"},
                       {"build_args", "container"},
                       {"task_images", "container"},
                       {"pull_s", "container"},
                       {"keep_images", "container"},
                       {"create", "command"},
                       {"destroy", "command"},
                       {"suspend", "command"},
                       {"resume", "command"},
                       {"list", "command"},
                       {"lifetime_s", "command"},
                       {"pass_env", "container or command"},
                       {"transports", "command"},
                       {"script_s", "command"}};
    const char *driver = json_string(vm, "driver", "local");
    for (size_t i = 0; i < COUNT(driver_keys); i++)
        if (json_get(vm, driver_keys[i].key) && !strstr(driver_keys[i].drivers, driver))
            return error_set(err, ERR_USAGE, "Remove it, or change the \"driver\".",
                             ".%s: this is for the driver %s, not %s", driver_keys[i].key,
                             driver_keys[i].drivers, driver);
    if (config_check_env(json_get(vm, "env"), err) < 0)
        return rule_at_key(err, "env");
    if (check_network(config, vm, err) < 0)
        return -1;
    return check_vm_settings(vm, driver, err);
}

static void list_tools(const struct config *config, struct list *known)
{
    const cJSON *tool;
    config_built_in_tools(known);
    cJSON_ArrayForEach(tool, json_get(config->root, "tools"))
        list_add_once(known, tool->string);
}

/* A rule for a misspelt tool would silently protect nothing, so it is an error. */
static int check_policy_rule(const struct config *config, const cJSON *rule, struct error *err)
{
    const char *tool = json_string(rule, "tool", "*");
    struct list known = {0};
    if (!json_get(rule, "then") == !json_get(rule, "program"))
        return error_set(err, ERR_USAGE, "Give one of them.", "a rule has \"then\" or \"program\"");
    if (strpbrk(tool, "*?[") || strstr(tool, "__"))
        return 0;
    list_tools(config, &known);
    int result = list_has(&known, tool) ? 0 : schema_unknown(err, "tool", tool, &known);
    list_release(&known);
    return result;
}

static int check_policy(const struct config *config, const cJSON *parent, struct error *err)
{
    const cJSON *rule;
    int at = 0;
    cJSON_ArrayForEach(rule, json_get(parent, "policy")) {
        if (check_policy_rule(config, rule, err) < 0) {
            error_context(err, "%spolicy[%d]", parent == config->root ? "" : ".", at);
            return -1;
        }
        at++;
    }
    return 0;
}

static int check_agent(const struct config *config, const cJSON *agent, struct error *err)
{
    struct list known = {0};
    const cJSON *tool;
    if (agent_graph_check(config, agent, err) < 0 || check_policy(config, agent, err) < 0)
        return -1;
    int result = 0;
    list_tools(config, &known);
    cJSON_ArrayForEach(tool, json_get(agent, "tools")) {
        if (result == 0 && !list_has(&known, tool->valuestring)) {
            schema_unknown(err, "tool", tool->valuestring, &known);
            result = rule_at_key(err, "tools");
        }
    }
    list_release(&known);
    /* If the config has no models, "model" is a vendor's name for one, and cannot be checked. */
    if (result == 0 && cJSON_GetArraySize(json_get(config->root, "models")))
        result = rule_refers(config, agent, "model", "models", err);
    if (result < 0)
        return -1;
    return rule_refers(config, agent, "vm", "vms", err);
}

static int check_project(const struct config *config, const cJSON *project, struct error *err)
{
    (void)config;
    const cJSON *repos = json_get(project, "repos");
    if (!!json_get(project, "path") + !!json_get(project, "repo") + !!repos != 1)
        return error_set(err, ERR_USAGE, "Give one of them.",
                         ": a project has a \"path\" or a \"repo\", or else \"repos\"");
    if (repos && json_get(project, "ref"))
        return error_set(err, ERR_USAGE, "Give each of the \"repos\" its own.",
                         ": a project with \"repos\" has no \"ref\"");
    if (repos && repo_folders_check(repos, err) < 0)
        return rule_at_key(err, "repos");
    if (config_check_env(json_get(project, "env"), err) < 0)
        return rule_at_key(err, "env");
    return 0;
}

static int check_git_host(const struct config *config, const cJSON *host, struct error *err)
{
    (void)config;
    if (config_check_url(host, "api", err) < 0)
        return -1;
    const cJSON *app = json_get(host, "app");
    if (app && (json_get(host, "token") || !streq(json_string(host, "forge", "github"), "github")))
        return error_set(err, ERR_USAGE, "Give either \"app\" or \"token\".",
                         ".app: it is only for GitHub, and takes the place of a token");
    if (rule_check_secret(json_get(app, "private_key"), "app.private_key", err) < 0)
        return -1;
    return rule_check_secret(json_get(host, "token"), "token", err);
}

static int check_groups(const struct config *config, struct error *err)
{
    const cJSON *group;
    cJSON_ArrayForEach(group, json_get(json_get(config->root, "server"), "groups"))
        if (allowed_validate(config, group, err) < 0)
            return error_set(err, ERR_USAGE, err->remedy, "server.groups.%.100s%s", group->string,
                             err->cause);
    return 0;
}

int config_check_rules(const struct config *config, struct error *err)
{
    static const struct {
        const char *section;
        rule_function *check;
    } rules[] = {{"models", check_model},
                 {"vms", check_vm},
                 {"tools", config_check_tool},
                 {"agents", check_agent},
                 {"projects", check_project},
                 {"projects", allowed_validate},
                 {"git", check_git_host},
                 {"hooks", config_check_hook},
                 {"webhooks", config_check_webhook},
                 {"agents", config_check_notify},
                 {"secrets", check_named_secret},
                 {"schedules", config_check_schedule}};
    for (size_t i = 0; i < COUNT(rules); i++) {
        const cJSON *entry;
        cJSON_ArrayForEach(entry, json_get(config->root, rules[i].section))
            if (rules[i].check(config, entry, err) < 0)
                return error_set(err, ERR_USAGE, err->remedy, "%s.%.100s%s", rules[i].section,
                                 entry->string, err->cause);
    }
    if (check_groups(config, err) < 0)
        return -1;
    if (config_check_url(json_get(config->root, "server"), "url", err) < 0)
        return error_set(err, ERR_USAGE, err->remedy, "server%s", err->cause);
    if (rule_check_secret(json_get(config->root, "encryption_key"), "encryption_key", err) < 0)
        return error_set(err, ERR_USAGE, err->remedy, "%s", err->cause + strlen("."));
    return oidc_config_check(config, err) < 0 ? -1 : check_policy(config, config->root, err);
}
