/* Resolves the commit, then reads its files and its submodules. The result is cached by commit and
 * by the rules that affect it. */
#include "overlay/git/repository.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/map.h"
#include "base/path.h"
#include "overlay/git/read_commit.h"

static uint64_t checksum_rules(uint64_t sum, const struct ignore *rules)
{
    for (size_t i = 0; rules && i < rules->count; i++) {
        const struct ignore_rule *rule = &rules->rules[i];
        sum = checksum(sum, rule->pattern, strlen(rule->pattern) + 1);
        sum = checksum(sum, (bool[]){rule->negated, rule->folders_only, rule->anchored}, 3);
    }
    return checksum(sum, "", 1);
}

static char *cache_path(const struct snapshot_request *request, const struct repo *repo,
                        bool personal)
{
    uint64_t sum = checksum(CHECKSUM_START, &personal, sizeof personal);
    sum = checksum(sum, repo->folder, strlen(repo->folder) + 1);
    sum = checksum(sum, repo->prefix, strlen(repo->prefix) + 1);
    sum = checksum(sum, repo->path, strlen(repo->path));
    sum = checksum(sum, &request->secrets.fingerprint, sizeof request->secrets.fingerprint);
    sum = checksum_rules(checksum_rules(sum, request->hide), request->include);
    return xformat("%s/%s-%016" PRIx64, request->stat_cache_folder, repo->commit, sum);
}

/* A cached result is usable only while its repositories exist, because the history is packed from
 * them later. */
static bool sources_exist(const cJSON *repositories)
{
    const cJSON *element;
    cJSON_ArrayForEach(element, repositories)
        if (access(json_string(element, "source", "/"), F_OK) < 0 ||
            access(json_string(element, "backfill", "/"), F_OK) < 0)
            return false;
    return cJSON_GetArraySize(repositories) > 0;
}

static bool load_cached(const char *path, struct blobs *trees, struct snapshot *snapshot)
{
    struct buf text = {0};
    struct error err;
    file_read_at(AT_FDCWD, path, 0, 16 * MIB, &text);
    cJSON *cached = json_parse(buf_text(&text), text.size);
    bool found = sources_exist(json_get(cached, "repositories")) &&
                 hash_parse(json_string(cached, "tree", NULL), &snapshot->hash);
    if (found && tree_load(trees, &snapshot->hash, &snapshot->tree, &err) < 0) {
        log_failure(LOG_DEBUG, &err, "the cached files of a commit are no longer stored");
        found = false;
    }
    if (found) {
        json_strings(json_get(cached, "warnings"), &snapshot->warnings);
        json_strings(json_get(cached, "withheld"), &snapshot->withheld);
        snapshot->repositories = cJSON_DetachItemFromObjectCaseSensitive(cached, "repositories");
    }
    cJSON_Delete(cached);
    buf_release(&text);
    return found;
}

static void save_cached(const char *folder, const char *path, const struct snapshot *snapshot)
{
    struct error err;
    cJSON *cached = cJSON_CreateObject();
    json_set_string(cached, "tree", hash_hex(&snapshot->hash).text);
    json_set_strings(cached, "warnings", &snapshot->warnings);
    json_set_strings(cached, "withheld", &snapshot->withheld);
    json_set(cached, "repositories", cJSON_Duplicate(snapshot->repositories, true));
    char *text = json_text(cached);
    if (folder_make(folder, 0700, &err) < 0 ||
        file_replace(path, 0600, text, strlen(text), &err) < 0)
        log_failure(LOG_WARN, &err, "cannot cache the file list of a commit");
    free(text);
    cJSON_Delete(cached);
}

static int read_submodules(struct base_builder *base, struct error *err)
{
    int result = 0;
    for (size_t i = 0; result == 0 && i < base->submodule_count; i++) {
        /* A copy, because reading it may move the array. */
        struct repo submodule = base->submodules[i];
        result = commit_read(base, &submodule, err);
        if (result < 0)
            error_context(err, "in the submodule %s", submodule.path);
    }
    return result;
}

static int save_tree(struct base_builder *base, struct snapshot *snapshot, struct error *err)
{
    struct blobs *trees = snapshot_trees(base->request);
    if (blob_batch_flush(&base->batch, err) < 0)
        return -1;
    struct tree *files = tree_build(&base->files);
    int result = tree_save(files, trees, &snapshot->hash, err);
    tree_drop(files);
    return result < 0 ? -1 : tree_load(trees, &snapshot->hash, &snapshot->tree, err);
}

static int build(struct repo *project, const struct fetch_rules *rules,
                 const struct snapshot_request *request, const char *locked, const char *cached,
                 struct snapshot *snapshot, struct error *err)
{
    char *scratch = path_join(locked, "scratch");
    struct base_builder base = {.request = request,
                                .rules = rules,
                                .scratch_folder = scratch,
                                .batch = {.blobs = request->blobs},
                                .repositories = cJSON_CreateArray()};
    bool is_read = commit_read(&base, project, err) == 0 && read_submodules(&base, err) == 0;
    int result = is_read ? save_tree(&base, snapshot, err) : -1;
    snapshot->repositories = base.repositories;
    snapshot->warnings = base.warnings;
    snapshot->withheld = base.withheld;
    if (result == 0 && !base.is_incomplete)
        save_cached(request->stat_cache_folder, cached, snapshot);
    for (size_t i = 0; i < base.submodule_count; i++)
        repo_release(&base.submodules[i]);
    free(base.submodules);
    tree_builder_release(&base.files);
    blob_batch_release(&base.batch);
    free(scratch);
    return result;
}

/* The lock makes jobs on the same commit wait for the first one's result instead of reading the
 * commit again. It is never taken while a clone's lock is held, so projects that are each other's
 * submodules cannot deadlock. */
static int load_or_build(struct repo *project, const struct fetch_rules *rules,
                         const struct snapshot_request *request, struct snapshot *snapshot,
                         struct error *err)
{
    char *cached = cache_path(request, project, rules->source->personal);
    char *folder = path_join(project->cache, "reading");
    int lock = -1, result = 0;
    if (!load_cached(cached, snapshot_trees(request), snapshot)) {
        lock = git_lock_folder(folder, request->cancelled, err);
        result = lock < 0 ? -1 : 0;
    }
    if (lock >= 0 && !load_cached(cached, snapshot_trees(request), snapshot)) {
        log_debug("reading the files of commit %.12s", project->commit);
        result = build(project, rules, request, folder, cached, snapshot, err);
    }
    close_fd(&lock);
    free(folder);
    free(cached);
    return result;
}

int repository_snapshot(const struct repository_source *source,
                        const struct snapshot_request *request, struct snapshot *snapshot,
                        struct error *err)
{
    struct repo project = {0};
    struct fetch_rules rules = {
        .source = source, .project_url = source->url, .cancelled = request->cancelled};
    *snapshot = (struct snapshot){0};
    int result = repo_open_project(&project, &rules, err);
    rules.project_url = project.url;
    if (result == 0)
        result = load_or_build(&project, &rules, request, snapshot, err);
    if (result == 0) {
        repo_describe_refs(&project, &rules, snapshot->repositories->child);
        snapshot->commit = xstrdup(project.commit);
        snapshot->prefix = xmemdup(project.prefix, MAX(strlen(project.prefix), 1) - 1);
    }
    repo_release(&project);
    return result;
}

/* Opening a repository runs git several times, so that is done only to explain a failure. */
int repository_check_ref(const char *folder, const char *ref, struct error *err)
{
    struct repository_source source = {.url = folder, .ref = ref, .is_fresh = true, .cache = ""};
    struct fetch_rules rules = {.source = &source};
    struct repo quick = {.folder = xstrdup(folder)}, opened = {0};
    int result = repo_resolve(&quick, &rules, ref) ? 0 : repo_open_project(&opened, &rules, err);
    repo_release(&quick);
    repo_release(&opened);
    return result;
}
