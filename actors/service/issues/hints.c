#include <strings.h>

#include "actors/service/issues/internal.h"
#include "base/log.h"
#include "store/ci_runs.h"

static int hint_repository(struct store *store, const cJSON *hook,
                           const struct repository *repository, const struct forge_hint *hint,
                           struct error *err)
{
    struct watch_key key = {.hook = hook->string,
                            .repo = repository->key,
                            .type = hint->subject == FORGE_PULL ? WATCH_PULL : WATCH_ISSUE,
                            .number = hint->number};
    if (hint->run && hint->run_commit &&
        ci_runs_add(store, repository->key, hint->run_commit, hint->run, err) < 0)
        return -1;
    if (hint->subject == FORGE_FAILED_CHECK)
        return watches_hint_head(store, hook->string, or_empty(hint->commit), err);
    if (hint->number <= 0)
        return 0;
    return watch_hint(store, &key, err) < 0 ? -1 : 1;
}

/* A hint does not name its host, so it goes to each host that has such a repository. */
int issues_take_hint(struct store *store, const struct config *config, const cJSON *hook,
                     const struct forge_kind *kind, const struct forge_hint *hint,
                     struct error *err)
{
    if ((hint->subject == FORGE_OTHER && !hint->run) || !hint->repo)
        return 0;
    struct repositories all = repositories_of_hook(config, hook);
    int result = 0;
    for (size_t i = 0; result >= 0 && i < all.count; i++) {
        const struct repository *one = &all.items[i];
        if (one->forge.kind != kind || strcasecmp(one->forge.repo, hint->repo) != 0)
            continue;
        int hinted = hint_repository(store, hook, one, hint, err);
        if (hinted)
            result = MIN(hinted, 1);
    }
    repositories_release(&all);
    return result;
}

static int load_hook(struct store *store, const struct config *config, const cJSON *hook,
                     struct error *err)
{
    struct repositories all = repositories_of_hook(config, hook);
    int result = 0;
    for (size_t i = 0; result == 0 && i < all.count; i++)
        result = watch_hint(
            store, &(struct watch_key){hook->string, all.items[i].key, WATCH_REPOSITORY, 0}, err);
    const cJSON *project;
    cJSON_ArrayForEach(project, json_get(config->root, "projects"))
        if (repositories_need_naming(hook, project))
            log_warn(
                "the hook %s does not follow the project %s, which is on several hosts. To let "
                "the writers on one change all of it, name it in the hook's \"projects\"",
                hook->string, project->string);
    if (!all.count)
        log_warn("the hook %s follows nothing: no project has a repository on a host of \"git\" "
                 "with a forge and a token",
                 hook->string);
    repositories_release(&all);
    return result < 0 || watches_hint_polled(store, hook->string, err) < 0 ? -1 : 0;
}

int issues_load(struct store *store, const struct config *config, struct error *err)
{
    const cJSON *hook;
    cJSON_ArrayForEach(hook, json_get(config->root, "hooks"))
        if (hook_follows_issues(hook) && load_hook(store, config, hook, err) < 0)
            return -1;
    return 0;
}
