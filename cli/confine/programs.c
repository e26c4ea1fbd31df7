/* Which programs the spawner starts. A rule is {"argv", "more", "env", "folder"}: a pattern of
 * fnmatch for each word, whether any words may follow, patterns for the variables that may be set,
 * and one for the working folder. A variable may always have the value that reins began with. */
#include <fnmatch.h>
#include <unistd.h>

#include "actors/tools/sql/sql.h"
#include "base/path.h"
#include "cli/confine/confinement.h"
#include "image/image.h"
#include "overlay/git/repository.h"
#include "overlay/git/run.h"
#include "vm/drivers/container/engine.h"
#include "vm/drivers/local/box_scan.h"
#include "vm/ssh/client/command.h"

#define RELOAD "reload"

/* Exists only in the spawner: {"rules", "ssh", "state", "config"}. */
static cJSON *allowed;

static char *escape_pattern(const char *text)
{
    struct buf pattern = {0};
    for (; *text; text++) {
        if (strchr("*?[\\", *text))
            buf_putc(&pattern, '\\');
        buf_putc(&pattern, *text);
    }
    return buf_detach(&pattern);
}

/* Takes ownership of `rule`. */
static void add_once(cJSON *rules, cJSON *rule)
{
    const cJSON *earlier;
    cJSON_ArrayForEach(earlier, rules)
        if (cJSON_Compare(earlier, rule, true)) {
            cJSON_Delete(rule);
            return;
        }
    cJSON_AddItemToArray(rules, rule);
}

/* `first` is a pattern or NULL, and `words` are patterns with spaces between them. */
static cJSON *new_rule(const char *first, const char *words, bool more, const char *folder)
{
    cJSON *rule = cJSON_CreateObject();
    struct list argv = {0};
    if (first)
        list_add(&argv, first);
    list_split(&argv, words, ' ');
    json_set_strings(rule, "argv", &argv);
    json_set_bool(rule, "more", more);
    json_set_string(rule, "folder", folder);
    list_release(&argv);
    return rule;
}

static void add_literal(cJSON *array, const char *text)
{
    char *pattern = escape_pattern(text);
    cJSON_AddItemToArray(array, cJSON_CreateString(pattern));
    free(pattern);
}

/* A program of the config runs with exactly its words, and the variables that its entry names. */
static void add_named(void *rules, const cJSON *argv, const cJSON *entry)
{
    char *folder = escape_pattern(json_string(entry, "folder", ""));
    cJSON *rule = new_rule(NULL, "", false, folder);
    struct list env = {0};
    free(folder);
    const cJSON *item;
    if (cJSON_IsString(argv))
        add_literal(json_get(rule, "argv"), argv->valuestring);
    cJSON_ArrayForEach(item, argv)
        add_literal(json_get(rule, "argv"), cJSON_IsString(item) ? item->valuestring : "");
    /* A VM's "env" is for its commands, not for its scripts. */
    const cJSON *named = json_get(entry, "driver") ? NULL : json_get(entry, "env");
    cJSON_ArrayForEach(item, named)
        list_take(&env, xformat("%s=*", item->string));
    json_set_strings(rule, "env", &env);
    add_once(rules, rule);
    list_release(&env);
}

static void add_ssh(cJSON *rules, const char *config)
{
    cJSON *rule = new_rule(NULL, "", true, "");
    struct list words = {0}, env = {0};
    ssh_command_start(config, &words);
    for (size_t i = 0; i < words.count; i++)
        add_literal(json_get(rule, "argv"), words.items[i]);
    list_add_all(&env, SSH_NO_ASKPASS, SSH_PLAIN_SHELL, NULL);
    json_set_strings(rule, "env", &env);
    add_once(rules, rule);
    list_release(&words);
    list_release(&env);
}

static void add_hosts(cJSON *rules, const cJSON *vm)
{
    char *usual = path_absolute(NULL, SSH_USUAL_CONFIG);
    add_ssh(rules, json_string(vm, "ssh_config", usual));
    add_ssh(rules, SSH_NO_CONFIG);
    add_ssh(rules, NULL);
    free(usual);
}

static void add_container(cJSON *rules, const cJSON *vm)
{
    struct list scripts = {0};
    container_scripts(vm, &scripts);
    for (size_t i = 0; i < scripts.count; i++) {
        cJSON *rule = new_rule(NULL, "bash --norc -c", true, NULL);
        add_literal(json_get(rule, "argv"), scripts.items[i]);
        add_once(rules, rule);
    }
    list_release(&scripts);
}

static bool has_any_transport(const cJSON *vm)
{
    return streq(json_string(vm, "driver", ""), "command") && !json_get(vm, "transports");
}

static void add_transports(cJSON *rules, const cJSON *vm)
{
    const cJSON *program;
    if (has_any_transport(vm))
        add_once(rules, new_rule("*", "", true, NULL));
    cJSON_ArrayForEach(program, json_get(vm, "transports")) {
        cJSON *rule = new_rule(NULL, "", true, NULL);
        add_literal(json_get(rule, "argv"), program->valuestring);
        add_once(rules, rule);
    }
}

static void add_driver(cJSON *rules, const cJSON *vm, const char *state)
{
    const char *driver = json_string(vm, "driver", "local");
    char *own = escape_pattern(state), *within = path_join(own, "*");
    if (streq(driver, "local"))
        add_once(rules,
                 new_rule(within, "limits * bwrap --unshare-pid --unshare-net", true, within));
    if (streq(driver, "local") && json_get(vm, "disk_mb")) {
        add_once(rules, new_rule(within, "limits * * disk * * bwrap", true, within));
        add_once(rules, new_rule(NULL, "/sbin/mke2fs -q -t ext4", true, within));
    }
    if (streq(driver, "qemu")) {
        add_once(rules, new_rule(within, "keeper * qemu-system-x86_64", true, within));
        add_once(rules, new_rule(NULL, "qemu-img create -q -f qcow2 -F * -b * * *", false, within));
    }
    if (streq(driver, "container") && !json_get(vm, "hosts"))
        add_container(rules, vm);
    if (json_get(vm, "hosts") || streq(driver, "command"))
        add_hosts(rules, vm);
    add_transports(rules, vm);
    free(within);
    free(own);
}

static void add_config(cJSON *policy, const cJSON *root, const cJSON *vms)
{
    cJSON *rules = json_get(policy, "rules");
    const cJSON *entry;
    config_each_program(root, add_named, rules);
    config_each_program(vms, add_named, rules);
    cJSON_ArrayForEach(entry, json_get(vms, "vms"))
        add_driver(rules, entry, json_string(policy, "state", ""));
    cJSON_ArrayForEach(entry, json_get(root, "git")) {
        if (!json_get(entry, "ssh_key"))
            continue;
        char *variable = repository_ssh_variable(json_string(entry, "ssh_key", ""));
        add_once(json_get(policy, "ssh"), cJSON_CreateString(variable));
        free(variable);
    }
}

int programs_restrict(const struct config *config, const cJSON *vms, const char *state,
                      bool is_server, struct error *err)
{
    cJSON *policy = cJSON_CreateObject();
    cJSON *rules = json_set(policy, "rules", cJSON_CreateArray());
    json_set(policy, "ssh", cJSON_CreateArray());
    json_set_string(policy, "state", state);
    json_set_string(policy, "config", is_server ? config->path : NULL);
    add_once(rules, new_rule("/proc/self/exe", SQL_CHILD_WORD, false, NULL));
    add_once(rules, new_rule("/proc/self/exe", BOX_SCAN_CHILD_WORD, false, NULL));
    add_once(rules, new_rule("/proc/self/exe", IMAGE_CHILD_ARGUMENT, false, NULL));
    add_config(policy, config->root, vms);
    char *text = json_text(policy);
    int result = spawner_update_guard(text, err);
    free(text);
    cJSON_Delete(policy);
    return result;
}

int programs_reload(struct error *err)
{
    return spawner_update_guard(RELOAD, err);
}

/* Nothing is taken away, because running jobs keep the config that they started with. */
static void read_config_again(void)
{
    struct config config;
    struct error err; /* the server reports the same error, and the spawner has no log */
    if (config_load(&config, json_string(allowed, "config", ""), &err) == 0) {
        cJSON *vms = confinement_vms(&config, true);
        add_config(allowed, config.root, vms);
        cJSON_Delete(vms);
    }
    config_release(&config);
}

/* Only the first set of rules is trusted, because it is sent before the process has read any
 * untrusted input. */
static void update(const char *request)
{
    if (!allowed) {
        allowed = json_parse_text(request);
        if (!allowed)
            allowed = cJSON_CreateObject();
    } else if (streq(request, RELOAD) && json_get(allowed, "config")) {
        read_config_again();
    }
}

static bool is_inherited(const char *variable)
{
    for (char **own = environ; *own; own++)
        if (streq(*own, variable))
            return true;
    return starts_with(variable, "REINS_") || streq(variable, "PATH=/usr/bin:/bin");
}

static bool matches_one(const cJSON *patterns, const char *text)
{
    const cJSON *pattern;
    cJSON_ArrayForEach(pattern, patterns)
        if (fnmatch(pattern->valuestring, text, 0) == 0)
            return true;
    return false;
}

static bool matches_rule(const cJSON *rule, const struct spawn *spawn)
{
    const cJSON *pattern;
    size_t at = 0;
    cJSON_ArrayForEach(pattern, json_get(rule, "argv"))
        if (at == spawn->argv->count || fnmatch(pattern->valuestring, spawn->argv->items[at++], 0))
            return false;
    for (size_t i = 0; i < spawn->env->count; i++)
        if (!is_inherited(spawn->env->items[i]) &&
            !matches_one(json_get(rule, "env"), spawn->env->items[i]))
            return false;
    return (at == spawn->argv->count || json_bool(rule, "more", false)) &&
           fnmatch(json_string(rule, "folder", ""), spawn->folder, 0) == 0;
}

static bool is_own_git(const struct spawn *spawn)
{
    struct list ssh = {0};
    bool is_own = git_command_is_allowed(spawn->argv);
    json_strings(json_get(allowed, "ssh"), &ssh);
    for (size_t i = 0; is_own && i < spawn->env->count; i++) {
        const char *variable = spawn->env->items[i];
        is_own =
            is_inherited(variable) || git_variable_is_allowed(variable) || list_has(&ssh, variable);
    }
    list_release(&ssh);
    return is_own;
}

static bool permits(const struct spawn *spawn)
{
    const cJSON *rule;
    cJSON_ArrayForEach(rule, json_get(allowed, "rules"))
        if (matches_rule(rule, spawn))
            return true;
    return !allowed || is_own_git(spawn);
}

const struct spawn_guard programs_guard = {update, permits};

static void add_name(void *names, const cJSON *argv, const cJSON *entry)
{
    (void)entry;
    const char *name = cJSON_GetStringValue(argv->child ? argv->child : argv);
    list_add_once(names, name ? name : "");
}

bool programs_describe(const struct config *config, const cJSON *vms, struct buf *out)
{
    struct list names = {0};
    const cJSON *vm;
    cJSON_ArrayForEach(vm, json_get(vms, "vms"))
        if (has_any_transport(vm)) {
            buf_puts(out, "any, since a command VM has no \"transports\" to say what its create "
                          "script may print");
            return false;
        }
    config_each_program(config->root, add_name, &names);
    buf_printf(out, "only git%s",
               names.count ? ", what the drivers need, and " : " and what the drivers need");
    list_join(out, &names, 8);
    list_release(&names);
    return true;
}
