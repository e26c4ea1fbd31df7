#include "actors/job/project/snapshot_commit.h"

#include "actors/forge/forge.h"
#include "base/log.h"
#include "base/path.h"
#include "config/secret_cache.h"
#include "overlay/git/repository.h"

#define LFS_PATH "/info/lfs"

struct lookup {
    const struct config *config;
    const char *state_folder;
    const atomic_bool *cancelled;
};

/* A GitHub App has a token for each repository that it is installed on. Any other is fetched
 * without one, since it may be public. */
static int find_app_token(const struct lookup *lookup, const char *url, struct host_access *access,
                          struct error *err)
{
    struct forge forge;
    char *repository =
        xmemdup(url, strlen(url) - (ends_with(url, LFS_PATH) ? strlen(LFS_PATH) : 0));
    int result = forge_open(&forge, lookup->config, repository, lookup->state_folder,
                            lookup->cancelled, err);
    if (result == 0) {
        access->token = xstrdup(forge.token);
    } else if (!forge.repo || err->kind == ERR_NOT_FOUND) {
        log_failure(LOG_WARN, err, "fetching without a token");
        result = 0;
    }
    forge_release(&forge);
    free(repository);
    return result;
}

static int find_access(const void *context, const char *url, bool wants_token,
                       struct host_access *access, struct error *err)
{
    const struct lookup *lookup = context;
    char *host = repository_host(url);
    const cJSON *entry = config_entry(lookup->config, "git", host);
    free(host);
    const cJSON *secret = wants_token ? json_get(entry, "token") : NULL;
    access->is_listed = entry;
    access->ssh_key = json_string(entry, "ssh_key", NULL);
    if (wants_token && json_get(entry, "app"))
        return find_app_token(lookup, url, access, err);
    if (!secret)
        return 0;
    access->token = secrets_read(secret, lookup->cancelled, err);
    if (!access->token) {
        log_failure(LOG_WARN, err, "cannot read the git token for %s", entry->string);
        return -1;
    }
    return 0;
}

/* The config's URL may contain credentials, which were removed from the stored spec. This returns
 * the URL with them. `folder` is NULL unless the project has several repositories. */
static const char *full_url(const struct base_work *work, const char *url, const char *folder)
{
    const cJSON *entry = config_entry(work->config, "projects", work->spec.project_name);
    if (folder)
        entry = json_get(json_get(entry, "repos"), folder);
    const char *configured = json_string(entry, "repo", "");
    char *plain = repository_without_credentials(configured);
    url = streq(plain, url) ? configured : url;
    free(plain);
    return url;
}

static int snapshot_source(const struct base_work *work, struct repository_source source,
                           const struct snapshot_request *request, struct snapshot *snapshot,
                           struct error *err)
{
    char *cache = path_join(work->store->folder, "clones");
    struct lookup lookup = {work->config, work->store->folder, request->cancelled};
    source.url = full_url(work, source.url, source.folder);
    source.personal = work->spec.personal;
    source.is_fresh = work->spec.owner || work->is_fresh;
    source.cache = cache;
    source.find_access = find_access;
    source.context = &lookup;
    int result = repository_snapshot(&source, request, snapshot, err);
    free(cache);
    return result;
}

int snapshot_commit(struct base_work *work, const struct snapshot_request *request,
                    struct error *err)
{
    struct repository_source source = {
        .url = or_empty(work->spec.repo), .ref = work->spec.ref, .subfolder = work->subfolder};
    return snapshot_source(work, source, request, &work->snapshot, err);
}

int snapshot_commit_in_folder(const struct base_work *work, const cJSON *entry,
                              const struct snapshot_request *request, struct snapshot *snapshot,
                              struct error *err)
{
    struct repository_source source = {
        .url = json_string(entry, "repo", ""),
        .ref = json_string(entry, "at", json_string(entry, "ref", NULL)),
        .folder = entry->string};
    return snapshot_source(work, source, request, snapshot, err);
}
