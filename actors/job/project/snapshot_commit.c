#include "actors/job/project/snapshot_commit.h"

#include "base/log.h"
#include "base/path.h"
#include "config/secret_cache.h"
#include "overlay/git/repository.h"

struct lookup {
    const struct config *config;
    const atomic_bool *cancelled;
};

static int find_access(const void *context, const char *host, bool wants_token,
                       struct host_access *access, struct error *err)
{
    const struct lookup *lookup = context;
    const cJSON *entry = config_entry(lookup->config, "git", host);
    const cJSON *secret = wants_token ? json_get(entry, "token") : NULL;
    access->is_listed = entry;
    access->ssh_key = json_string(entry, "ssh_key", NULL);
    if (!secret)
        return 0;
    access->token = secrets_read(secret, lookup->cancelled, err);
    if (!access->token) {
        log_failure(LOG_WARN, err, "cannot read the git token for %s", host);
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
    struct lookup lookup = {work->config, request->cancelled};
    source.url = full_url(work, source.url, source.folder);
    source.personal = work->spec.personal;
    source.is_fresh = work->spec.owner;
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
    struct repository_source source = {.url = or_empty(work->spec.repo), .ref = work->spec.ref};
    return snapshot_source(work, source, request, &work->snapshot, err);
}

int snapshot_commit_in_folder(const struct base_work *work, const cJSON *entry,
                              const struct snapshot_request *request, struct snapshot *snapshot,
                              struct error *err)
{
    struct repository_source source = {.url = json_string(entry, "repo", ""),
                                       .ref = json_string(entry, "ref", NULL),
                                       .folder = entry->string};
    return snapshot_source(work, source, request, snapshot, err);
}
