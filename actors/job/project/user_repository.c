#include "actors/job/project/user_repository.h"

#include <strings.h>

#include "actors/broker/connect_setup.h"
#include "actors/job/project/user_clones.h"
#include "base/path.h"
#include "config/definition_network.h"
#include "config/network_rules.h"
#include "config/url_host.h"
#include "overlay/git/repository.h"
#include "store/stored_secret.h"
#include "vm/driver.h"

#define MAX_URL 2048
#define PATH_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~/"

struct host_rules {
    const struct config *config;
    const cJSON *vm;
};

/* git, curl and the broker must all read the same host and path from it. */
static bool parse_url(const char *url, struct target *target)
{
    struct url_host parsed;
    if (strlen(url) > MAX_URL || !url_host_parse(&parsed, url) || !repository_is_plain_url(url) ||
        strchr(url, '@'))
        return false;
    *target = (struct target){.port = parsed.port, .is_tls = parsed.is_secure};
    memcpy(target->host, parsed.host, sizeof target->host);
    const char *host = strstr(url, "://") + strlen("://"), *path = host + strcspn(host, "/");
    size_t size = strcspn(host, ":/");
    return size == strlen(parsed.host) && !strncasecmp(host, parsed.host, size) && *path &&
           path[1] && !path[strspn(path, PATH_CHARACTERS)] && !strstr(path, "//") &&
           !strstr(path, "/./") && !ends_with(path, "/.") && !strstr(path, "/..");
}

/* An entry of "git" names no port, so it stands for the usual ones and for that of its "api". */
static bool is_listed(const struct config *config, const struct target *target)
{
    struct url_host api;
    const cJSON *entry = config_entry(config, "git", target->host);
    if (url_host_parse(&api, json_string(entry, "api", "")) && streq(api.host, target->host) &&
        api.port == target->port)
        return true;
    return (entry || streq(target->host, "github.com")) &&
           target->port == (target->is_tls ? 443 : 80);
}

static int check_name(const struct host_rules *rules, const char *url, struct target *target,
                      struct error *err)
{
    if (!parse_url(url, target))
        return error_set(err, ERR_USAGE, "Use the form https://HOST/OWNER/NAME.",
                         "the URL is not a plain http or https URL of a repository, without a "
                         "login or a query");
    if (is_listed(rules->config, target) ||
        allowlist_check_name(rules->vm, false, target, err) == 0)
        return 0;
    return error_set(err, ERR_USAGE,
                     "The operator can add the host under \"git\" in the config, or to the VM's "
                     "\"network\".",
                     "this server does not clone from %s",
                     target_text(target->host, target->port).text);
}

/* The user's environment narrows what the VM reaches, but not where its files may come from. */
cJSON *user_repository_rules(const struct config *config, const struct agent_config *agent)
{
    bool has_network = definition_may_reach_network(config_entry(config, "agents", agent->name));
    cJSON *rules = network_rules_of(has_network ? agent_config_vm(agent, agent->vm_name) : NULL);
    cJSON_DeleteItemFromObjectCaseSensitive(rules, "only_hosts");
    return rules;
}

int user_repository_check_url(const struct config *config, const cJSON *rules, const char *url,
                              struct error *err)
{
    struct target target;
    return check_name(&(struct host_rules){config, rules}, url, &target, err);
}

static char *make_pin(const struct connect_setup *setup)
{
    struct buf pin = {0};
    buf_printf(&pin, "%s:%d:", setup->target.host, setup->target.port);
    for (size_t i = 0; i < setup->addresses.count; i++) {
        const char *address = setup->addresses.items[i];
        buf_puts(&pin, i ? "," : "");
        buf_printf(&pin, strchr(address, ':') ? "[%s]" : "%s", address);
    }
    return buf_detach(&pin);
}

/* The VM's rules keep it from private addresses that they do not list. git gets the addresses that
 * were checked, since a second lookup could have another answer. */
static int check_addresses(const cJSON *vm, const struct target *target, char **pin,
                           struct error *err)
{
    struct connect_setup setup = {
        .settings = cJSON_Duplicate(vm, true), .target = *target, .needs_dns = true};
    int result = connect_setup_run(&setup, NULL, err);
    if (result < 0)
        err->kind = ERR_GONE;
    else if (!*setup.proxy.host)
        *pin = make_pin(&setup);
    else if (!target->is_tls)
        result = error_set(err, ERR_USAGE, "Use an https URL.",
                           "this server does not clone over plain http through its proxy");
    connect_setup_topic.release(&setup);
    return result;
}

static int check(const void *context, const char *url, char **pin, struct error *err)
{
    const struct host_rules *rules = context;
    struct target target;
    if (check_name(rules, url, &target, err) < 0)
        return -1;
    return is_listed(rules->config, &target) ? 0 : check_addresses(rules->vm, &target, pin, err);
}

static bool allows_lfs(const void *context, const char *url)
{
    const struct host_rules *rules = context;
    struct target target;
    return parse_url(url, &target) && is_listed(rules->config, &target);
}

/* The account is the job's own, since someone else may have forked the job. */
static cJSON *token_reference(const cJSON *entry, const struct job_spec *spec)
{
    cJSON *reference = cJSON_Duplicate(json_get(entry, "token"), true);
    json_set_string(reference, "account", or_empty(spec->account));
    return reference;
}

static int read_token(const struct base_work *work, const cJSON *entry, char **token,
                      struct error *err)
{
    struct object holder = {0};
    if (!json_get(entry, "token"))
        return 0;
    cJSON *reference = token_reference(entry, &work->spec);
    if (stored_secret_find(work->store, reference, &holder, err) == 0)
        *token = stored_secret_get(work->store, &holder, json_string(reference, "secret", ""), NULL,
                                   err);
    if (!*token && err->kind == ERR_NOT_FOUND)
        error_fill(err, ERR_DENIED, NULL, "its token is not available to this job");
    object_release(&holder);
    cJSON_Delete(reference);
    return *token ? 0 : -1;
}

/* A host serves a repository both with and without ".git". */
static void set_paths(cJSON *grant, const char *url)
{
    struct list paths = {0};
    const char *path = strchr(strstr(url, "://") + strlen("://"), '/');
    size_t size = strlen(path) - ends_with(path, "/");
    char *name = xmemdup(path, size);
    if (ends_with(name, ".git") && !ends_with(name, "/.git"))
        name[size - strlen(".git")] = '\0';
    list_take(&paths, xformat("%s/", name));
    list_take(&paths, xformat("%s.git/", name));
    json_set_strings(grant, "paths", &paths);
    list_release(&paths);
    free(name);
}

static void grant_token(cJSON *vm, const cJSON *entry, const struct job_spec *spec)
{
    const char *url = json_string(entry, "repo", "");
    const char *variable = json_string(entry, "variable", "");
    struct target target;
    if (!json_get(entry, "token") || !parse_url(url, &target))
        return;
    struct target_text host = target_text(target.host, target.port);
    if (!network_rules_reach(vm, host.text))
        return;
    if (!json_get(vm, "credentials"))
        json_set(vm, "credentials", cJSON_CreateObject());
    cJSON *grant = json_set(json_get(vm, "credentials"), variable, cJSON_CreateObject());
    json_set(grant, "stored", token_reference(entry, spec));
    json_set_string(grant, "as", variable);
    json_set(grant, "hosts", cJSON_CreateStringArray((const char *[]){host.text}, 1));
    json_set(grant, "headers", cJSON_CreateStringArray((const char *[]){"Authorization"}, 1));
    set_paths(grant, url);
}

void user_repository_grant_tokens(struct agent_config *agent, const struct job_spec *spec)
{
    const cJSON *entry;
    cJSON *vm = json_get(agent->vms, agent->vm_name);
    cJSON_ArrayForEach(entry, json_get(spec->definition, "repos"))
        if (vm && driver_network(vm) != NETWORK_OPENED)
            grant_token(vm, entry, spec);
}

int user_repository_snapshot(const struct base_work *work, const cJSON *entry,
                             const struct snapshot_request *request, struct snapshot *snapshot,
                             struct error *err)
{
    char *token = NULL;
    struct host_rules rules = {work->config, work->host_rules};
    const char *url = json_string(entry, "repo", "");
    if (user_repository_check_url(rules.config, rules.vm, url, err) < 0 ||
        read_token(work, entry, &token, err) < 0)
        return -1;
    char *cache = user_clones_folder(work->store, or_empty(work->spec.account));
    struct untrusted_source untrusted = {token, check, allows_lfs, &rules};
    struct repository_source source = {.url = url,
                                       .ref = json_string(entry, "ref", NULL),
                                       .folder = entry->string,
                                       .is_fresh = true,
                                       .cache = cache,
                                       .untrusted = &untrusted};
    int result = repository_snapshot(&source, request, snapshot, err);
    free(cache);
    free(token);
    return result;
}
