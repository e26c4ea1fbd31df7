#include "overlay/repository.h"

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include "base/file.h"
#include "base/map.h"
#include "base/path.h"
#include "base/text.h"
#include "overlay/git.h"

#define DEFAULT_REF "refs/reins/default"

static bool is_remote(const char *url)
{
    return url[strcspn(url, ":/")] == ':';
}

char *repository_url(const char *given, const char *folder)
{
    if (is_remote(given))
        return xstrdup(given);
    const char *slash = strchr(given, '/');
    if (!strchr("./~", *given) && slash && slash[1] && !strchr(slash + 1, '/'))
        return xformat("https://github.com/%s", given);
    return path_absolute(folder, given);
}

char *repository_without_credentials(const char *url)
{
    const char *host = starts_with(url, "http") ? strstr(url, "://") : NULL;
    const char *at = host ? memrchr(host + 3, '@', strcspn(host + 3, "/")) : NULL;
    return at ? xformat("%.*s%s", (int)(host + 3 - url), url, at + 1) : xstrdup(url);
}

char *repository_host(const char *url)
{
    const char *scheme = strstr(url, "://"), *host = scheme ? scheme + 3 : url;
    const char *at = memrchr(host, '@', strcspn(host, scheme ? "/" : ":"));
    host = at ? at + 1 : host;
    return xmemdup(host, is_remote(url) ? strcspn(host, ":/") : 0);
}

char *repository_folder(const char *cache, const char *url)
{
    char *plain = repository_without_credentials(url);
    struct hash hash = hash_of(plain, strlen(plain));
    free(plain);
    return xformat("%s/%.24s.git", cache, hash_hex(&hash).text);
}

char *repository_ssh_variable(const char *key)
{
    struct buf text = {0};
    buf_puts(&text, "GIT_SSH_COMMAND=ssh -o BatchMode=yes -o IdentitiesOnly=yes -i ");
    buf_shell_word(&text, key);
    return buf_detach(&text);
}

/* In the environment, where other users cannot see them as they could an argument. */
void repository_add_credentials(struct list *env, const struct repository_source *source)
{
    struct buf text = {0};
    if (source->token) {
        char *pair = xformat("x-access-token:%s", source->token);
        buf_puts(&text, "GIT_CONFIG_VALUE_0=Authorization: Basic ");
        base64_encode(&text, pair, strlen(pair));
        list_take(env, buf_detach(&text));
        list_take(env, xformat("GIT_CONFIG_KEY_0=http.%s.extraHeader", source->url));
        list_add(env, "GIT_CONFIG_COUNT=1");
        free(pair);
    }
    if (source->ssh_key)
        list_take(env, repository_ssh_variable(source->ssh_key));
}

static bool resolve(const struct git *git, const char *ref, struct buf *commit)
{
    struct error ignored;
    char *name = xformat("%s^{commit}", ref);
    int result = git_run(git, commit, &ignored, "rev-parse", "-q", "--verify", "--end-of-options",
                         name, NULL);
    buf_trim(commit);
    free(name);
    return result == 0;
}

/* With `note`, also notes that it has been now. */
static bool was_fetched(const char *folder, bool note)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct map fetched;
    pthread_mutex_lock(&lock);
    bool was = note ? !map_add(&fetched, folder) : map_get(&fetched, folder) != NULL;
    pthread_mutex_unlock(&lock);
    return was;
}

static int explain_fetch(const struct repository_source *source, struct error *err)
{
    static const char *const passing[] = {"Could not resolve",  "Failed to connect", "timed out",
                                          "Connection refused", "returned error: 5", "early EOF",
                                          "No space left"};
    char *plain = repository_without_credentials(source->url);
    if (err->kind == ERR_FAILED) {
        err->kind = ERR_USAGE;
        text_blank(err->cause, source->token ? source->token : "");
        text_blank(err->cause, same(plain, source->url) ? "" : source->url);
        error_remedy(err,
                     "Check the URL. For a private repository, put a \"token\" or an \"ssh_key\" "
                     "under \"git\" in the config.");
        for (size_t i = 0; i < COUNT(passing); i++)
            if (strstr(err->cause, passing[i]))
                error_fill(err, ERR_UNAVAILABLE, "Check the URL and the network.", "%s",
                           err->cause);
    }
    error_context(err, "cannot fetch %s", plain);
    free(plain);
    return -1;
}

static int fetch_all(const struct git *git, const struct repository_source *source,
                     struct error *err)
{
    struct error ignored;
    if (git_run(git, NULL, err, "fetch", "-q", "--force", "--prune", "--no-write-fetch-head", "--",
                source->url, "refs/heads/*:refs/heads/*", "refs/tags/*:refs/tags/*", NULL) < 0)
        return explain_fetch(source, err);
    /* Apart, since a repository may have no default branch. */
    git_run(git, NULL, &ignored, "fetch", "-q", "--force", "--no-write-fetch-head", "--",
            source->url, "HEAD:" DEFAULT_REF, NULL);
    was_fetched(git->folder, true);
    return 0;
}

/* Such as a pull request's head, or a commit that no branch holds. */
static bool fetch_one(const struct git *git, const struct repository_source *source,
                      struct buf *commit)
{
    struct error ignored;
    struct hash hash = hash_of(source->ref, strlen(source->ref));
    char *spec = xformat("%s:refs/reins/asked/%.24s", source->ref, hash_hex(&hash).text);
    bool found = !strpbrk(source->ref, ":*^") &&
                 git_run(git, NULL, &ignored, "fetch", "-q", "--force", "--no-write-fetch-head",
                         "--", source->url, spec, NULL) == 0 &&
                 resolve(git, strrchr(spec, ':') + 1, commit);
    free(spec);
    return found;
}

static int find_commit(const struct git *git, int folder, const struct repository_source *source,
                       struct buf *commit, struct error *err)
{
    const char *ref = source->ref && !same(source->ref, "HEAD") ? source->ref : DEFAULT_REF;
    if (faccessat(folder, "objects", F_OK, 0) < 0 &&
        git_run(git, NULL, err, "init", "-q", "--bare", "--template=", ".", NULL) < 0)
        return -1;
    bool is_fixed = strlen(ref) == 40 && !ref[strspn(ref, "0123456789abcdef")];
    if (is_fixed && resolve(git, ref, commit))
        return 0;
    if ((source->is_fresh || !was_fetched(git->folder, false)) && fetch_all(git, source, err) < 0)
        return -1;
    if (resolve(git, ref, commit) || (source->ref && fetch_one(git, source, commit)))
        return 0;
    if (git->cancelled && *git->cancelled)
        return error_set(err, ERR_CANCELLED, NULL, "cancelled");
    return error_set(err, ERR_USAGE, "Name a branch, a tag or a commit that it has.",
                     "the repository has no %s%.200s", source->ref ? "ref " : "default branch",
                     source->ref ? source->ref : "");
}

int repository_snapshot(const struct repository_source *source,
                        const struct snapshot_request *request, struct snapshot *snapshot,
                        struct error *err)
{
    struct list env = {0};
    struct buf commit = {0};
    char *clone = repository_folder(source->cache, source->url);
    struct git git = {.folder = clone,
                      .env = &env,
                      .personal = source->personal,
                      .cancelled = request->cancelled};
    *snapshot = (struct snapshot){0};
    repository_add_credentials(&env, source);
    int folder = git_lock_folder(clone, request->cancelled, err);
    int result = folder < 0 ? -1 : find_commit(&git, folder, source, &commit, err);
    if (result == 0)
        result = commit_snapshot(clone, commit.data, request, snapshot, err);
    close_fd(&folder);
    free(clone);
    buf_release(&commit);
    list_release(&env);
    return result;
}
