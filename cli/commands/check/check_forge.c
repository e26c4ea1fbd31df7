/* The credentials under "git", and the projects' repositories on other machines. */
#include "cli/commands/check/check_forge.h"

#include <unistd.h>

#include "actors/forge/forge.h"
#include "base/file.h"
#include "base/path.h"
#include "base/plain_http.h"
#include "config/issue_hooks.h"
#include "config/secret_cache.h"
#include "overlay/git/repository.h"
#include "overlay/git/run.h"

/* A dry run of deleting this needs the right to push, and no commit. */
#define NO_SUCH_BRANCH ":refs/heads/reins/check-that-changes-nothing"
#define MIN_COMMIT_ID 7
#define MADE_UP_REPO "/no-owner/no-name"

/* One repository's check. */
struct repo_check {
    const struct checker *checker;
    const char *url;
    bool must_publish;  /* a hook opens pull requests on it */
    struct forge forge; /* its `token` is NULL if the API is not used */
    struct list env;    /* for git */
    struct buf detail;
    bool is_warning;
};

static void add_url(const cJSON *entry, struct list *urls)
{
    const char *repo = json_string(entry, "repo", NULL);
    char *url = repo ? repository_url(repo, NULL) : NULL;
    if (url && !repository_is_local(url))
        list_add_once(urls, url);
    free(url);
}

void check_forge_list_urls(const cJSON *project, struct list *urls)
{
    const cJSON *entry;
    add_url(project, urls);
    cJSON_ArrayForEach(entry, json_get(project, "repos"))
        add_url(entry, urls);
}

static bool has_api_credentials(const cJSON *host)
{
    return json_get(host, "token") || json_get(host, "app");
}

static void warn(struct repo_check *check, const char *prefix, const char *text)
{
    buf_printf(&check->detail, "; %s%s", prefix, text);
    check->is_warning = true;
}

/* A host that is only cloned from needs no API, and may have no settings. */
static int open_access(struct repo_check *check, struct error *err)
{
    const struct checker *checker = check->checker;
    struct forge *forge = &check->forge;
    bool has_api = forge_locate(forge, checker->config, check->url, err) == 0 &&
                   has_api_credentials(forge->settings);
    int result = 0;
    if (has_api || check->must_publish) {
        forge_release(forge);
        result = forge_open(forge, checker->config, check->url, checker->store->folder,
                            checker->cancelled, err);
        forge_add_git_credentials(forge, check->url, &check->env);
        return result;
    }
    const cJSON *source =
        starts_with(check->url, "http") ? json_get(forge->settings, "token") : NULL;
    char *token = source ? secrets_read(source, checker->cancelled, err) : NULL;
    if (source && !token)
        return -1;
    if (token || url_has_login(check->url))
        result = plain_http_check(check->url, "the git token", "Use an https or ssh URL.", err);
    repository_add_credentials(&check->env, check->url, token,
                               json_string(forge->settings, "ssh_key", NULL));
    free(token);
    return result;
}

/* git's messages can quote the URL with its login. */
static int explain_git_failure(const struct repo_check *check, const char *action,
                               struct error *err)
{
    bool has_credentials =
        has_api_credentials(check->forge.settings) || json_get(check->forge.settings, "ssh_key");
    secrets_redact(err->cause, strlen(err->cause));
    if (url_has_login(check->url) && starts_with(check->url, "http"))
        error_fill(err, ERR_FAILED, NULL, "it failed");
    for (char *at = err->cause; (at = strchr(at, '\n'));)
        *at = ' ';
    error_context(err, "git cannot %s", action);
    error_remedy(err, "%s",
                 has_credentials ? "Check the URL, and that the host's token or key is valid and "
                                   "has that right."
                                 : "Check the URL. For a private repository, put a \"token\" or an "
                                   "\"ssh_key\" under \"git\" in the config.");
    return -1;
}

/* The API reports the rights of the token's user, and only git shows those of the token itself. */
static int try_push(struct repo_check *check, const struct git *git, bool user_can_push,
                    struct error *err)
{
    int result = 0;
    if (!user_can_push)
        result = error_set(err, ERR_DENIED, "Give the token's user write access.",
                           "the token may not push to it");
    else if (git_run(git, NULL, err, "push", "-q", "--dry-run", "--", check->url, NO_SUCH_BRANCH,
                     NULL) < 0)
        result = explain_git_failure(check, "push to it", err);
    if (result < 0 && check->must_publish)
        return -1;
    if (result < 0)
        warn(check, "no job can be published, since ", err->cause);
    else
        buf_puts(&check->detail, " and pushed to; not tried: writing pull requests and comments");
    return 0;
}

/* A host lists only names, so a commit or an expression such as main~1 would need a fetch. */
static int try_ref(struct repo_check *check, const struct git *git, const cJSON *entry,
                   struct error *err)
{
    const char *ref = json_string(entry, "ref", NULL);
    struct list urls = {0};
    struct buf found = {0};
    add_url(entry, &urls);
    bool is_here = ref && list_has(&urls, check->url);
    list_release(&urls);
    if (!is_here)
        return 0;
    if (git_run(git, &found, err, "ls-remote", "--", check->url, ref, NULL) < 0)
        return explain_git_failure(check, "fetch it", err);
    bool is_listed = found.size;
    buf_release(&found);
    if (is_listed)
        return 0;
    if (!strpbrk(ref, "^~") &&
        (strlen(ref) < MIN_COMMIT_ID || ref[strspn(ref, "0123456789abcdef")]))
        return error_set(err, ERR_USAGE, "Correct the project's \"ref\".",
                         "it has no branch or tag \"%s\"", ref);
    buf_printf(&check->detail, "; not tried: the commit %s", ref);
    return 0;
}

static int try_refs(struct repo_check *check, const struct git *git, struct error *err)
{
    const cJSON *project, *entry;
    cJSON_ArrayForEach(project, json_get(check->checker->config->root, "projects")) {
        if (try_ref(check, git, project, err) < 0)
            return -1;
        cJSON_ArrayForEach(entry, json_get(project, "repos"))
            if (try_ref(check, git, entry, err) < 0)
                return -1;
    }
    return 0;
}

/* `repository` is the API's description, or NULL. */
static int try_git(struct repo_check *check, const cJSON *repository, struct error *err)
{
    const struct checker *checker = check->checker;
    char *folder = path_join(checker->store->folder, "clones/check.git");
    struct git git = {.folder = folder,
                      .env = &check->env,
                      .timeout_s = 3 * CHECK_TIMEOUT_S,
                      .cancelled = checker->cancelled};
    /* Without settings for its host, only `reins run` can fetch it, as the user. */
    git.personal = !check->forge.settings;
    list_add_all(&check->env, "GIT_HTTP_LOW_SPEED_LIMIT=1", "GIT_HTTP_LOW_SPEED_TIME=30", NULL);
    int lock = git_lock_folder(folder, checker->cancelled, err), result = -1;
    if (lock >= 0)
        result = git_run(&git, NULL, err, "init", "-q", "--bare", "--template=", ".", NULL);
    if (result == 0 && git_run(&git, NULL, err, "ls-remote", "--", check->url, "HEAD", NULL) < 0)
        result = explain_git_failure(check, "fetch it", err);
    buf_puts(&check->detail, "it can be fetched");
    if (result == 0 && repository)
        result = try_push(check, &git, json_bool(repository, "can_push", false), err);
    if (result == 0)
        result = try_refs(check, &git, err);
    close_fd(&lock);
    free(folder);
    return result;
}

static int try_repository(struct repo_check *check, struct error *err)
{
    const struct forge *forge = &check->forge;
    if (open_access(check, err) < 0)
        return -1;
    if (!forge->token)
        return try_git(check, NULL, err);
    cJSON *repository = forge->kind->get_repository(forge, err), *warning;
    int result = repository ? try_git(check, repository, err) : -1;
    cJSON_ArrayForEach(warning, json_get(repository, "warnings"))
        warn(check, "", warning->valuestring);
    cJSON_Delete(repository);
    return result;
}

static bool hook_publishes(const struct config *config, const cJSON *hook)
{
    const cJSON *agent = config_entry(config, "agents", json_string(hook, "agent", "default"));
    return hook_follows_issues(hook) || json_get(hook, "publish") || json_get(agent, "publish");
}

static bool must_publish(const struct config *config, const char *url)
{
    const cJSON *project, *hook;
    bool found = false;
    cJSON_ArrayForEach(project, json_get(config->root, "projects")) {
        struct list urls = {0};
        check_forge_list_urls(project, &urls);
        cJSON_ArrayForEach(hook, json_get(config->root, "hooks"))
            found |= list_has(&urls, url) && hook_publishes(config, hook) &&
                     check_forge_hook_has_project(hook, project->string);
        list_release(&urls);
    }
    return found;
}

static void check_repository(const struct checker *checker, const char *url)
{
    struct error err;
    struct repo_check check = {
        .checker = checker, .url = url, .must_publish = must_publish(checker->config, url)};
    char *name = repository_without_credentials(url);
    int result = try_repository(&check, &err);
    checker->report(checker->context, "repository", name, buf_text(&check.detail), check.is_warning,
                    result < 0 ? &err : NULL);
    forge_release(&check.forge);
    list_release(&check.env);
    buf_release(&check.detail);
    free(name);
}

/* Returns one of the host's repositories, or else a made-up one, which is enough for get_self. */
static char *url_on(const char *host, const struct list *urls)
{
    for (size_t i = 0; i < urls->count; i++) {
        char *its_host = repository_host(urls->items[i]);
        bool is_there = streq(its_host, host);
        free(its_host);
        if (is_there)
            return xstrdup(urls->items[i]);
    }
    return xformat("https://%s" MADE_UP_REPO, host);
}

static char *describe_token(const struct checker *checker, const cJSON *host, const char *url,
                            struct error *err)
{
    struct forge forge;
    const cJSON *source = json_get(host, "token");
    char *detail = NULL;
    char *secret = source ? secrets_read(source, checker->cancelled, err)
                          : secrets_read_pem(json_get(json_get(host, "app"), "private_key"),
                                             checker->cancelled, err);
    if (!secret)
        return NULL;
    free(secret);
    if (!source && ends_with(url, MADE_UP_REPO))
        return xstrdup(
            "not tried: an App has a token only for a repository, and no project has one");
    bool has_api = forge_locate(&forge, checker->config, url, err) == 0;
    forge_release(&forge);
    if (!has_api)
        return xstrdup(
            "not tried on an API, since the host has no \"forge\" or \"api\" that can be used");
    cJSON *self = NULL;
    if (forge_open(&forge, checker->config, url, checker->store->folder, checker->cancelled, err) ==
        0)
        self = forge.kind->get_self(&forge, err);
    if (self)
        detail = xformat("%s at %s knows the token as %s", forge.kind->title, forge.api,
                         json_string(self, "login", ""));
    cJSON_Delete(self);
    forge_release(&forge);
    return detail;
}

static void check_host(const struct checker *checker, const cJSON *host, const struct list *urls)
{
    struct error err;
    char *url = url_on(host->string, urls), *detail = describe_token(checker, host, url, &err);
    checker->report(checker->context, "git", host->string, detail, false, detail ? NULL : &err);
    free(detail);
    free(url);
}

static void check_ssh_key(const struct checker *checker, const cJSON *host)
{
    const char *key = json_string(host, "ssh_key", NULL);
    struct error err;
    if (!key || access(key, R_OK) == 0)
        return;
    error_fill_errno(&err, "cannot read %s", key);
    error_remedy(&err, "Correct the host's \"ssh_key\".");
    checker_report(checker, "git", host->string, NULL, -1, &err);
}

void check_forges(const struct checker *checker)
{
    struct list urls = {0};
    const cJSON *entry;
    cJSON_ArrayForEach(entry, json_get(checker->config->root, "projects"))
        check_forge_list_urls(entry, &urls);
    cJSON_ArrayForEach(entry, json_get(checker->config->root, "git"))
        if (has_api_credentials(entry) && !*checker->cancelled)
            check_host(checker, entry, &urls);
    cJSON_ArrayForEach(entry, json_get(checker->config->root, "git"))
        check_ssh_key(checker, entry);
    for (size_t i = 0; i < urls.count && !*checker->cancelled; i++)
        check_repository(checker, urls.items[i]);
    list_release(&urls);
}
