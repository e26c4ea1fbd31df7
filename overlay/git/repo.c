#include "overlay/git/repo.h"

#include <pthread.h>
#include <sys/stat.h>

#include "base/log.h"
#include "base/map.h"
#include "base/path.h"

static bool is_folder(const char *path)
{
    struct stat status;
    return *path == '/' && stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

struct git repo_git(const struct repo *repo, const struct fetch_rules *rules)
{
    return (struct git){.folder = repo->folder,
                        .offline = true,
                        .objects_only = true,
                        .cancelled = rules->cancelled};
}

/* Returns the URL that relative submodule URLs start from. Like git, it prefers "origin", then any
 * other remote, then the repository's own folder. */
static char *origin_of(const struct repo *repo)
{
    const char *url = json_string(repo->config, "remote.origin.url", NULL);
    const cJSON *setting;
    cJSON_ArrayForEach(setting, repo->config)
        if (!url && starts_with(setting->string, "remote.") && ends_with(setting->string, ".url"))
            url = setting->valuestring;
    if (url && (starts_with(url, "./") || starts_with(url, "../"))) {
        char *resolved = repository_relative_url(repo->folder, url);
        if (resolved)
            return resolved;
    }
    return xstrdup(url ? url : repo->folder);
}

static void set_local_folders(struct repo *repo, const char *folder, const struct list *lines)
{
    char *real = realpath(folder, NULL);
    repo->git_dir = xstrdup(lines->items[0]);
    repo->common_dir = xstrdup(lines->items[1]);
    string_set(&repo->prefix, lines->count > 2 ? lines->items[2] : "");
    repo->folder = real ? real : xstrdup(folder);
    /* Cut the prefix off, which leaves the top of the work tree. */
    repo->folder[strlen(repo->folder) - MIN(strlen(repo->prefix), strlen(repo->folder) - 1)] = '\0';
    repo->is_local = true;
}

/* Unless `is_top` is set, `folder` may be a subfolder of a work tree. */
static int open_local(struct repo *repo, const struct fetch_rules *rules, const char *folder,
                      bool is_top, struct error *err)
{
    struct git git = {
        .folder = folder, .offline = true, .objects_only = is_top, .cancelled = rules->cancelled};
    struct buf text = {0};
    struct list lines = {0};
    git_run(&git, &text, err, "rev-parse", "--path-format=absolute", "--git-dir",
            "--git-common-dir", "--show-prefix", NULL);
    list_split(&lines, buf_text(&text), '\n');
    if (lines.count >= 2)
        repo->config = git_config_read(&git, NULL, err);
    if (repo->config) {
        set_local_folders(repo, folder, &lines);
        repo->cache = repository_folder(rules->source->cache, repo->folder);
        repo->url = origin_of(repo);
    }
    list_release(&lines);
    buf_release(&text);
    return repo->is_local ? 0 : -1;
}

bool repo_try_folder(struct repo *repo, const struct fetch_rules *rules, const char *folder)
{
    struct error err;
    struct repo found = {.folder = (char *)folder};
    bool has_commit = is_folder(folder) && repo_resolve(&found, rules, repo->commit);
    free(found.commit);
    if (!has_commit)
        return false;
    if (open_local(repo, rules, folder, true, &err) < 0) {
        log_failure(LOG_DEBUG, &err, "cannot use the repository %s", folder);
        return false;
    }
    return true;
}

static int open_clone(struct repo *repo, const struct fetch_rules *rules, const char *url,
                      const char *ref, struct error *err)
{
    repo->url = xstrdup(url);
    repo->cache = repository_folder(rules->source->cache, url);
    repo->folder = xstrdup(repo->cache);
    string_set(&repo->prefix, "");
    return repo_clone(repo, rules, ref, err);
}

int repo_open_submodule(struct repo *repo, const struct fetch_rules *rules, const char *url,
                        struct error *err)
{
    if (repo_try_folder(repo, rules, url))
        return 0;
    char *commit = repo->commit;
    repo->commit = NULL;
    int result = open_clone(repo, rules, url, commit, err);
    free(commit);
    return result;
}

/* Remembers the ref's commit for the life of the process, so that all jobs of a batch start from
 * the same commit even if the user commits meanwhile. */
static void pin_commit(struct repo *repo, const char *ref)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct map pinned;
    char *key = xformat("%s\n%s", repo->git_dir, ref);
    pthread_mutex_lock(&lock);
    if (map_get(&pinned, key))
        string_set(&repo->commit, map_get(&pinned, key));
    else
        map_put(&pinned, key, xstrdup(repo->commit));
    pthread_mutex_unlock(&lock);
    free(key);
}

int repo_open_project(struct repo *repo, const struct fetch_rules *rules, struct error *err)
{
    const struct repository_source *source = rules->source;
    const char *ref = source->ref ? source->ref : "HEAD";
    repo->path = xstrdup(or_empty(source->folder));
    /* A path that is not a folder may still be a bundle, or a repository's name without ".git". git
     * can fetch from both. */
    if (!is_folder(source->url)) {
        int result = open_clone(repo, rules, source->url, ref, err);
        string_set(&repo->prefix, or_empty(source->subfolder));
        return result;
    }
    if (open_local(repo, rules, source->url, false, err) < 0) {
        if (err->kind == ERR_FAILED)
            error_fill(err, ERR_USAGE, "Name a git repository, or use -C without --ref.",
                       "cannot fetch %s: %s", source->url, err->cause);
        return -1;
    }
    if (!repo_resolve(repo, rules, ref))
        return repo_no_such_ref(repo, rules, ref, err);
    if (!source->is_fresh)
        pin_commit(repo, ref);
    return 0;
}

cJSON *repo_describe(const struct repo *repo)
{
    cJSON *element = cJSON_CreateObject();
    json_set_path(element, repo->path);
    /* If the project is a subfolder, the history is left out, because it has files that the job
     * must not see. */
    if (*repo->prefix)
        return element;
    json_set_string(element, "source", repo->folder);
    if (repo->has_backfill)
        json_set_string(element, "backfill", repo->cache);
    json_set_string(element, "commit", repo->commit);
    if (git_is_sha256(repo->commit))
        json_set_string(element, "object_format", "sha256");
    return element;
}

void repo_release(struct repo *repo)
{
    char *texts[] = {repo->path,   repo->prefix, repo->folder,  repo->cache,     repo->url,
                     repo->commit, repo->branch, repo->git_dir, repo->common_dir};
    for (size_t i = 0; i < COUNT(texts); i++)
        free(texts[i]);
    cJSON_Delete(repo->config);
    *repo = (struct repo){0};
}
