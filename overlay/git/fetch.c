#include "overlay/git/fetch.h"

#include "base/log.h"
#include "base/plain_http.h"
#include "base/text.h"

static int find_access(const struct fetch_rules *rules, const char *url, bool wants_token,
                       struct host_access *access, struct error *err)
{
    const struct repository_source *source = rules->source;
    *access = (struct host_access){0};
    if (!source->find_access)
        return 0;
    return source->find_access(source->context, url, wants_token, access, err);
}

static int check_local(const struct fetch_rules *rules, const char *url, struct error *err)
{
    struct git git = {
        .folder = "/", .personal = rules->source->personal, .cancelled = rules->cancelled};
    cJSON *config = git_config_read(&git, NULL, err);
    if (!config)
        return -1;
    const char *policy =
        json_string(config, "protocol.file.allow", json_string(config, "protocol.allow", NULL));
    bool is_allowed = streq(policy, "always") && (*url == '/' || starts_with(url, "file:///")) &&
                      (git.personal || repository_is_local(rules->project_url));
    cJSON_Delete(config);
    if (is_allowed)
        return 0;
    return error_set(err, ERR_USAGE,
                     "If you trust the repository, run `git config --global protocol.file.allow "
                     "always`.",
                     "its URL is the local path %.300s, which git does not follow", url);
}

static int check_host(const struct fetch_rules *rules, const char *url, struct error *err)
{
    struct host_access access;
    char *host = repository_host(url);
    int result = find_access(rules, url, false, &access, err);
    if (result == 0 && !access.is_listed && !repository_shares_host(url, rules->project_url))
        result = error_set(err, ERR_USAGE, "Add that host under \"git\" in the server's config.",
                           "it is on %.200s, which is not the project's host and port", host);
    free(host);
    return result;
}

int fetch_check_url(const struct fetch_rules *rules, const char *url, bool may_be_local,
                    struct error *err)
{
    const struct untrusted_source *untrusted = rules->source->untrusted;
    if (untrusted) {
        char *pin = NULL;
        int result = untrusted->check(untrusted->context, url, &pin, err);
        free(pin);
        return result;
    }
    if (may_be_local && repository_is_local(url))
        return check_local(rules, url, err);
    if (!repository_is_plain_url(url))
        return error_set(err, ERR_USAGE, "Correct the URL in the repository.",
                         "its URL is not a plain http, https, ssh or git URL");
    return rules->source->personal ? 0 : check_host(rules, url, err);
}

/* Keeps the token off unencrypted connections. A submodule or an LFS server on plain HTTP is
 * contacted without the token. For the project's own URL this is an error, because the token was
 * configured for it. */
static int find_safe_access(const struct fetch_rules *rules, const char *url,
                            struct host_access *access, struct error *err)
{
    bool wants_token = starts_with(url, "https://") || plain_http_is_local(url) ||
                       (plain_http_is_remote(url) && streq(url, rules->project_url));
    if (find_access(rules, url, wants_token, access, err) < 0)
        return -1;
    if (!access->token && !url_has_login(url))
        return 0;
    return plain_http_check(url, "the git token", "Use an https or ssh URL.", err);
}

int fetch_open(struct fetch *fetch, const struct fetch_rules *rules, const char *url,
               const char *folder, struct error *err)
{
    struct host_access access;
    *fetch = (struct fetch){.url = url,
                            .git = {.folder = folder,
                                    .env = &fetch->env,
                                    .personal = rules->source->personal,
                                    .cancelled = rules->cancelled}};
    if (rules->source->untrusted)
        return fetch_untrusted_open(fetch, rules, err);
    int result = find_safe_access(rules, url, &access, err);
    fetch->token = access.token;
    fetch->has_ssh_key = access.ssh_key && !starts_with(url, "http");
    repository_add_credentials(&fetch->env, url, access.token, access.ssh_key);
    /* This makes git apply its protocol restrictions for submodules, also after url.*.insteadOf has
     * rewritten the URL. */
    if (!repository_is_local(url) && !streq(url, rules->project_url))
        list_add(&fetch->env, "GIT_PROTOCOL_FROM_USER=0");
    return result;
}

static bool is_temporary(const char *cause)
{
    static const char *const symptoms[] = {
        "Could not resolve",  "Failed to connect", "timed out",
        "Connection refused", "returned error: 5", "early EOF",
        "connection refused", "no such host",      "i/o timeout"};
    for (size_t i = 0; i < COUNT(symptoms); i++)
        if (strstr(cause, symptoms[i]))
            return true;
    return false;
}

static bool has_credentials(const struct fetch *fetch)
{
    return fetch->token || fetch->has_ssh_key ||
           (starts_with(fetch->url, "http") && url_has_login(fetch->url));
}

int fetch_explain(const struct fetch *fetch, struct error *err)
{
    char *public_url = repository_without_credentials(fetch->url);
    text_redact(err->cause, fetch->token ? fetch->token : "");
    if (!streq(public_url, fetch->url)) {
        const char *start = strstr(fetch->url, "://") + 3;
        char *credentials = xmemdup(start, strlen(fetch->url) - strlen(public_url));
        text_redact(err->cause, credentials);
        free(credentials);
    }
    if (err->kind == ERR_FAILED && is_temporary(err->cause))
        error_fill(err, fetch->is_untrusted ? ERR_GONE : ERR_UNAVAILABLE,
                   "Check the URL and the network.", "%s", err->cause);
    else if (fetch->is_untrusted)
        fetch_untrusted_explain(err);
    else if (err->kind == ERR_FAILED && has_credentials(fetch))
        error_fill(err, ERR_USAGE,
                   "Check the URL, and that the host's key or token is valid and may read the "
                   "repository. `reins check` tests it.",
                   "%s", err->cause);
    else if (err->kind == ERR_FAILED)
        error_fill(err, ERR_USAGE,
                   "Check the URL. For a private repository, put a \"token\" or an \"ssh_key\" "
                   "under \"git\" in the config.",
                   "%s", err->cause);
    error_context(err, "cannot fetch %s", public_url);
    log_failure(err->kind == ERR_CANCELLED ? LOG_DEBUG : LOG_WARN, err, "git fetch failed");
    free(public_url);
    return -1;
}

void fetch_release(struct fetch *fetch)
{
    list_release(&fetch->env);
    list_release(&fetch->settings);
    string_set(&fetch->token, NULL);
}
