#include "config/validate/webhooks.h"

#include "base/cron.h"
#include "base/plain_http.h"
#include "config/issue_hooks.h"
#include "config/resolved_agent.h"
#include "config/validate/config.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"

int config_check_url(const cJSON *entry, const char *key, struct error *err)
{
    const char *url = json_string(entry, key, "https://");
    if (url_has_login(url) && plain_http_is_remote(url))
        return error_set(err, ERR_USAGE, "Begin it with https://.",
                         ".%s: its password would go to another machine unencrypted", key);
    if (starts_with(url, "https://") || starts_with(url, "http://"))
        return 0;
    return error_set(err, ERR_USAGE, "Begin it with https://.", ".%s: not a URL", key);
}

static int check_named(const struct config *config, const char *section, const char *what,
                       const char *key, const char *name, struct error *err)
{
    if (config_entry(config, section, name))
        return 0;
    config_unknown(config, section, what, name, err);
    error_context(err, ".%s", key);
    return -1;
}

static bool is_plain_name(const char *name)
{
    return *name && *name != '-' && strlen(name) <= 100 && !name[strspn(name, NAME_CHARACTERS)];
}

int config_check_schedule(const struct config *config, const cJSON *schedule, struct error *err)
{
    const char *agent = json_string(schedule, "agent", "default");
    const char *project = json_string(schedule, "project", NULL);
    const char *zone = json_string(schedule, "timezone", "UTC");
    if (!is_plain_name(schedule->string))
        return error_set(err, ERR_USAGE, "Use up to 100 letters, digits, - and _.",
                         ": the name cannot be used in a job's id");
    if (cron_check("* * * * *", zone, err) < 0)
        return rule_at_key(err, "timezone");
    if (cron_check(json_string(schedule, "cron", ""), zone, err) < 0)
        return rule_at_key(err, "cron");
    if (!streq(agent, "default") && check_named(config, "agents", "agent", "agent", agent, err) < 0)
        return -1;
    if (project)
        return check_named(config, "projects", "project", "project", project, err);
    if (agent_config_needs_workspace(config, &(struct job_spec){.agent = (char *)agent}))
        return error_set(err, ERR_USAGE, "Give it a \"project\".",
                         ": its agent works on files, so it needs a project");
    return 0;
}

/* `keys` ends in NULL. */
static const char *first_key_of(const cJSON *entry, const char *const *keys)
{
    while (*keys && !json_get(entry, *keys))
        keys++;
    return *keys;
}

static int check_issue_hook(const struct config *config, const cJSON *hook, struct error *err)
{
    static const char *const others[] = {"project", "task",   "ref",   "event",
                                         "when",    "unless", "forks", NULL};
    static const char *const decided[] = {"branch", "base", "title", "append", "closes", NULL};
    const char *other = first_key_of(hook, others);
    const char *setting = first_key_of(json_get(hook, "publish"), decided);
    const char *mention = json_string(hook, "mention", "reins");
    const cJSON *name;
    if (other)
        return error_set(err, ERR_USAGE, "Remove it. \"projects\" chooses the repositories.",
                         ".%s: a hook of the kind \"issues\" does not take it", other);
    if (setting)
        return error_set(err, ERR_USAGE, "Remove it.",
                         ".publish.%s: a hook of the kind \"issues\" sets it itself", setting);
    mention += *mention == '@';
    if (!*mention || mention[strspn(mention, NAME_CHARACTERS ".")])
        return error_set(err, ERR_USAGE, "Use one word, such as @reins.",
                         ".mention: not a name that can be mentioned");
    cJSON_ArrayForEach(name, json_get(hook, "projects"))
        if (check_named(config, "projects", "project", "projects", name->valuestring, err) < 0)
            return -1;
    struct hook_repos repos = hook_list_repos(config, hook);
    free(repos.items);
    if (!repos.count)
        return error_set(err, ERR_USAGE, "Give a project a \"repo\" or \"repos\".",
                         ": it has no repository to follow");
    return 0;
}

static int check_job_hook(const struct config *config, const cJSON *hook, struct error *err)
{
    static const char *const others[] = {"projects",    "mention", "label",
                                         "check_fixes", "poll_s",  NULL};
    const char *project = json_string(hook, "project", NULL), *other = first_key_of(hook, others);
    if (other)
        return error_set(err, ERR_USAGE, "Add \"kind\": \"issues\", or remove it.",
                         ".%s: only a hook of the kind \"issues\" takes it", other);
    if (!project || !json_get(hook, "task"))
        return error_set(err, ERR_USAGE, "Add it, or \"kind\": \"issues\".", ": \"%s\" is missing",
                         project ? "task" : "project");
    if (starts_with(json_string(json_get(hook, "publish"), "branch", ""), "{{"))
        return error_set(err, ERR_USAGE, "Begin it with fixed text, such as reins/.",
                         ".publish.branch: a payload could name any branch");
    if (strstr(project, "{{"))
        return 0;
    return check_named(config, "projects", "project", "project", project, err);
}

int config_check_hook(const struct config *config, const cJSON *hook, struct error *err)
{
    const char *agent = json_string(hook, "agent", "default");
    if (!is_plain_name(hook->string))
        return error_set(err, ERR_USAGE, "Use up to 100 letters, digits, - and _.",
                         ": the name cannot be used in a URL and a job's id");
    if (!streq(agent, "default") && check_named(config, "agents", "agent", "agent", agent, err) < 0)
        return -1;
    int result = hook_follows_issues(hook) ? check_issue_hook(config, hook, err)
                                           : check_job_hook(config, hook, err);
    return result < 0 ? -1 : rule_check_secret(json_get(hook, "secret"), "secret", err);
}

int config_check_webhook(const struct config *config, const cJSON *webhook, struct error *err)
{
    (void)config;
    const cJSON *slack = json_get(webhook, "slack");
    if (slack && (json_get(webhook, "url") || json_get(webhook, "secret")))
        return error_set(err, ERR_USAGE, "Remove \"url\" and \"secret\".",
                         ".slack: it is the URL, and Slack checks no signature");
    if (slack)
        return rule_check_secret(slack, "slack", err);
    if (!json_get(webhook, "url") || !json_get(webhook, "secret"))
        return error_set(err, ERR_USAGE, "Give it both, or only \"slack\".",
                         ": it needs \"url\" and \"secret\"");
    if (config_check_url(webhook, "url", err) < 0)
        return -1;
    return rule_check_secret(json_get(webhook, "secret"), "secret", err);
}

int config_check_notify(const struct config *config, const cJSON *agent, struct error *err)
{
    const cJSON *name;
    cJSON_ArrayForEach(name, json_get(agent, "notify"))
        if (check_named(config, "webhooks", "webhook", "notify", name->valuestring, err) < 0)
            return -1;
    return 0;
}
