/* Finds the remote that a job is published to. It depends only on the job's project and the config,
 * so a caller cannot redirect it. */
#include "actors/publish/internal.h"
#include "base/path.h"
#include "base/plain_http.h"
#include "config/secret_cache.h"
#include "overlay/git/libgit2.h"
#include "overlay/git/repository.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."

static char *prefix_in(git_repository *repository, const char *folder)
{
    const char *workdir = git_repository_workdir(repository);
    char *top = workdir ? realpath(workdir, NULL) : NULL;
    const char *inside = top ? path_inside(folder, top) : NULL;
    free(top);
    return inside && *inside ? xformat("%s/", inside) : xstrdup("");
}

/* The origin's URL is the only thing that is read from the project's own repository. */
static int read_origin(struct publish_context *p, const char *folder, struct error *err)
{
    git_repository *repository = NULL;
    git_config *config = NULL;
    const char *url = NULL;
    libgit2_start();
    if (git_repository_open_ext(&repository, folder, 0, NULL) == 0 &&
        git_repository_config_snapshot(&config, repository) == 0 &&
        git_config_get_string(&url, config, "remote.origin.url") == 0) {
        p->url = repository_without_credentials(url);
        p->prefix = prefix_in(repository, folder);
    }
    git_config_free(config);
    git_repository_free(repository);
    if (!p->url)
        return error_set(err, ERR_CONFLICT, "Add one with `git remote add origin URL`.",
                         "the project has no remote named origin");
    return 0;
}

static bool is_valid_name(const char *part)
{
    return !part[strspn(part, NAME_CHARACTERS)] && part[strspn(part, ".")];
}

/* Sets p->name to the OWNER/REPOSITORY in the URL. */
static int read_name(struct publish_context *p, struct error *err)
{
    const char *scheme = strstr(p->url, "://");
    const char *path = scheme ? strchr(scheme + 3, '/') : strchr(p->url, ':');
    struct list parts = {0};
    list_split(&parts, path ? path + 1 : "", '/');
    if (parts.count == 2 && ends_with(parts.items[1], ".git"))
        parts.items[1][strlen(parts.items[1]) - strlen(".git")] = '\0';
    if (parts.count == 2 && is_valid_name(parts.items[0]) && is_valid_name(parts.items[1]) &&
        !strstr(p->url, "::"))
        p->name = xformat("%s/%s", parts.items[0], parts.items[1]);
    list_release(&parts);
    if (!p->name)
        return error_set(err, ERR_CONFLICT, "It must end in HOST/OWNER/REPOSITORY.",
                         "the project's remote is not a repository on a GitHub host");
    return 0;
}

static int read_access(struct publish_context *p, const char *host, struct error *err)
{
    const cJSON *access = config_entry(p->request->config, "git", host);
    p->api =
        json_string(access, "api", streq(host, "github.com") ? "https://api.github.com" : NULL);
    p->ssh_key = json_string(access, "ssh_key", NULL);
    if (!p->api || !json_get(access, "token"))
        return error_set(err, ERR_CONFLICT,
                         "Under \"git\", give the host a \"token\", and an \"api\" unless it is "
                         "github.com.",
                         "the config lacks the settings to open a pull request on %.200s", host);
    if (plain_http_is_remote(p->url) || plain_http_is_remote(p->api))
        return error_set(err, ERR_CONFLICT, "Use https, or ssh for the remote.",
                         "the project's remote or its \"api\" would get the token unencrypted");
    p->token = secrets_read(json_get(access, "token"), p->cancelled, err);
    return p->token ? 0 : -1;
}

int remote_find(struct publish_context *p, struct error *err)
{
    const char *location = or_default(p->state.spec.folder, or_empty(p->state.spec.repo));
    if (*location != '/') {
        p->url = xstrdup(location);
        p->prefix = xstrdup("");
    } else if (read_origin(p, location, err) < 0) {
        return -1;
    }
    char *host = repository_host(p->url);
    int result = read_name(p, err);
    if (result == 0)
        result = read_access(p, host, err);
    free(host);
    repository_add_credentials(&p->env, p->url, starts_with(p->url, "http") ? p->token : NULL,
                               p->ssh_key);
    /* A stalled transfer must time out, because it keeps the clone locked and new jobs need
     * that. */
    list_add_all(&p->env, "GIT_HTTP_LOW_SPEED_LIMIT=1", "GIT_HTTP_LOW_SPEED_TIME=120", NULL);
    return result;
}
