/* The cache of bare clones. A clone is locked while it is fetched into. Objects are never removed
 * from it, so reading them needs no lock. */
#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/map.h"
#include "base/path.h"
#include "overlay/git/repo.h"

#define FETCH "fetch", "-q", "--force", "--no-write-fetch-head", "--recurse-submodules=no"
#define DETACHED_REF "refs/reins/default"

struct remote_head {
    char *ref; /* the default branch, or NULL */
    bool exists, is_sha256;
};

/* Returns true if this process has already fetched into `folder`. With `mark`, it also records that
 * it has now. */
static bool was_fetched(const char *folder, bool mark)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct map fetched;
    pthread_mutex_lock(&lock);
    bool was = mark ? !map_add(&fetched, folder) : map_get(&fetched, folder) != NULL;
    pthread_mutex_unlock(&lock);
    return was;
}

static bool is_initialized(int folder)
{
    return faccessat(folder, "objects/info", F_OK, 0) == 0;
}

/* Creates the bare repository if it is missing. One with the wrong object format is recreated. */
static int init_clone(const struct git *git, int folder, bool is_sha256, struct error *err)
{
    static const char *const parts[] = {"objects", "refs",        "packed-refs", "shallow",
                                        "config",  "config.lock", "HEAD.lock"};
    struct buf config = {0};
    file_read_at(folder, "config", 0, MIB, &config);
    bool is_usable = is_initialized(folder) && is_sha256 == !!strstr(buf_text(&config), "sha256");
    buf_release(&config);
    if (is_usable)
        return 0;
    for (size_t i = 0; i < COUNT(parts); i++)
        folder_remove_at(folder, parts[i]);
    return git_run(git, NULL, err, "init", "-q", "--bare",
                   "--template=", is_sha256 ? "--object-format=sha256" : "--object-format=sha1",
                   ".", NULL);
}

static int read_remote_head(const struct fetch *fetch, struct remote_head *head, struct error *err)
{
    struct buf text = {0};
    struct list lines = {0};
    struct git git = fetch->git;
    /* The clone may not exist yet, and the config of a repository around it must not apply. */
    git.folder = "/";
    int result = git_run(&git, &text, err, "ls-remote", "--symref", "--", fetch->url, "HEAD",
                         "refs/heads/*", NULL);
    list_split(&lines, buf_text(&text), '\n');
    for (size_t i = 0; i < lines.count; i++) {
        char *name = lines.items[i];
        const char *value = strsep(&name, "\t");
        head->exists |= streq(name, "HEAD");
        head->is_sha256 |= git_is_sha256(value);
        if (streq(name, "HEAD") && starts_with(value, "ref: refs/heads/"))
            string_set(&head->ref, value + strlen("ref: "));
    }
    list_release(&lines);
    buf_release(&text);
    return result < 0 ? fetch_explain(fetch, err) : 0;
}

static int write_head(const char *clone, const struct remote_head *head, struct error *err)
{
    const char *other = head->exists ? DETACHED_REF : "refs/reins/none";
    char *path = path_join(clone, "HEAD"),
         *text = xformat("ref: %s\n", head->ref ? head->ref : other);
    int result = file_replace(path, 0600, text, strlen(text), err);
    free(text);
    free(path);
    return result;
}

static int fetch_all(const struct fetch *fetch, int folder, struct error *err)
{
    struct remote_head head = {0};
    int result = read_remote_head(fetch, &head, err);
    if (result == 0)
        result = init_clone(&fetch->git, folder, head.is_sha256, err);
    if (result == 0 && git_run(&fetch->git, NULL, err, FETCH, "--prune", "--update-shallow", "--",
                               fetch->url, "refs/heads/*:refs/heads/*", "refs/tags/*:refs/tags/*",
                               head.exists && !head.ref ? "HEAD:" DETACHED_REF : NULL, NULL) < 0)
        result = fetch_explain(fetch, err);
    if (result == 0)
        result = write_head(fetch->git.folder, &head, err);
    if (result == 0)
        was_fetched(fetch->git.folder, true);
    free(head.ref);
    return result;
}

/* Fetches a ref that fetch_all does not get, such as a pull request's head or a commit that is on
 * no branch. */
static int fetch_one(struct repo *repo, const struct fetch_rules *rules, const struct fetch *fetch,
                     const char *ref, struct error *err)
{
    if (streq(ref, "HEAD") || strpbrk(ref, ":*^~"))
        return repo_no_such_ref(repo, rules, ref, err);
    struct hash hash = hash_of(ref, strlen(ref));
    char *spec = xformat("%s:refs/reins/asked/%.24s", ref, hash_hex(&hash).text);
    int result =
        git_run(&fetch->git, NULL, err, FETCH, "--update-shallow", "--", fetch->url, spec, NULL);
    bool is_missing;
    if (result < 0) {
        fetch_explain(fetch, err);
        is_missing = err->kind == ERR_USAGE;
    } else {
        is_missing = !repo_resolve(repo, rules, strrchr(spec, ':') + 1);
    }
    if (is_missing)
        result = repo_no_such_ref(repo, rules, ref, err);
    free(spec);
    return result;
}

/* A git that was killed leaves its lock files, and every later fetch would fail. No ref's name ends
 * like one. */
static void remove_stale_locks(int parent, const char *name, bool is_top)
{
    struct list names = {0};
    int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder >= 0)
        folder_list(folder, &names);
    for (size_t i = 0; i < names.count; i++) {
        if (ends_with(names.items[i], ".lock"))
            unlinkat(folder, names.items[i], 0);
        else if (!is_top || streq(names.items[i], "refs"))
            remove_stale_locks(folder, names.items[i], false);
    }
    list_release(&names);
    close_fd(&folder);
}

static int fetch_ref(struct repo *repo, const struct fetch_rules *rules, int folder,
                     const char *ref, struct error *err)
{
    struct fetch fetch;
    bool is_current =
        !rules->source->is_fresh && was_fetched(repo->cache, false) && is_initialized(folder);
    /* A commit id never changes its meaning, so a commit that is cached needs no fetch. A user
     * has to show each time that they may still read it. */
    bool is_cached = git_is_object_id(ref) && is_initialized(folder) && !rules->source->untrusted;
    if ((is_current || is_cached) && repo_resolve(repo, rules, ref))
        return 0;
    remove_stale_locks(folder, ".", true);
    int result = fetch_open(&fetch, rules, repo->url, repo->cache, err);
    if (result == 0 && !is_current)
        result = fetch_all(&fetch, folder, err);
    if (result == 0 && (is_current || !repo_resolve(repo, rules, ref)))
        result = fetch_one(repo, rules, &fetch, ref, err);
    fetch_release(&fetch);
    return result;
}

int repo_clone(struct repo *repo, const struct fetch_rules *rules, const char *ref,
               struct error *err)
{
    int folder = git_lock_folder(repo->cache, rules->cancelled, err);
    if (folder < 0)
        return -1;
    /* A user's clone is deleted if its time is old. */
    futimens(folder, NULL);
    int result = fetch_ref(repo, rules, folder, ref, err);
    close_fd(&folder);
    return result;
}

/* Adds the ids of the commit's objects that a partial clone lacks, one per line. */
static int list_missing(const struct repo *repo, const struct fetch_rules *rules, struct buf *ids,
                        struct error *err)
{
    struct git git = repo_git(repo, rules);
    struct buf objects = {0};
    int result = git_run(&git, &objects, err, "rev-list", "--objects", "--missing=print",
                         "--no-walk", "--no-object-names", repo->commit, "--", NULL);
    for (const char *at = buf_text(&objects); (at = strstr(at, "\n?")); at += 2)
        buf_printf(ids, "%.*s\n", (int)strcspn(at + 2, "\n"), at + 2);
    buf_release(&objects);
    return result;
}

static int fetch_objects(const struct repo *repo, const struct fetch_rules *rules, const char *url,
                         const char *ids, struct error *err)
{
    struct fetch fetch;
    int folder = -1, result = fetch_open(&fetch, rules, url, repo->cache, err);
    if (result == 0)
        folder = git_lock_folder(repo->cache, rules->cancelled, err);
    if (folder < 0)
        result = -1;
    if (result == 0)
        result = init_clone(&fetch.git, folder, git_is_sha256(repo->commit), err);
    fetch.git.input = ids;
    if (result == 0 && git_run(&fetch.git, NULL, err, "-c", "fetch.negotiationAlgorithm=noop",
                               FETCH, "--no-tags", "--stdin", "--", url, NULL) < 0) {
        result = fetch_explain(&fetch, err);
        error_context(err, "the partial clone %s lacks files of %.12s", repo->folder, repo->commit);
    }
    close_fd(&folder);
    fetch_release(&fetch);
    return result;
}

int repo_backfill(struct repo *repo, const struct fetch_rules *rules, struct error *err)
{
    struct buf ids = {0};
    const char *url = git_promisor_url(repo->config);
    int result = url && *url ? list_missing(repo, rules, &ids, err) : 0;
    if (result == 0 && ids.size) {
        result = fetch_objects(repo, rules, url, ids.data, err);
        repo->has_backfill = result == 0;
    }
    buf_release(&ids);
    return result < 0 ? -1 : repo->has_backfill;
}
