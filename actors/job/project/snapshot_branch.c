#include "actors/job/project/snapshot_branch.h"

#include "actors/publish/publish.h"
#include "base/clock.h"

struct move {
    const cJSON *old_base;
    const cJSON *tips;  /* of the repositories that move; see publish_find_tips */
    const cJSON *repos; /* as "repos" in the new base's "on_branch" */
    bool takes_forks;   /* in place of the tips */
};

static const char *ref_to_take(const struct move *move, const char *folder)
{
    if (move->takes_forks)
        return json_string(json_get(move->repos, folder), "fork", NULL);
    return json_string(json_get(move->tips, folder), "ref", NULL);
}

/* As for a job with --ref, the user's folder still gives the included and installed files. */
static void aim_project(struct base_work *work, const struct move *move)
{
    const cJSON *tip = json_get(move->tips, "");
    if (work->spec.folder)
        string_set(&work->spec.ref_of_folder, work->spec.folder);
    string_set(&work->spec.folder, NULL);
    string_set(&work->spec.repo, json_string(tip, "url", ""));
    string_set(&work->spec.ref, ref_to_take(move, ""));
    work->subfolder = json_string(tip, "prefix", NULL);
}

/* A repository that does not move keeps its commit, wherever its branch has gone. */
static void aim_repo(cJSON *entry, const struct move *move)
{
    const cJSON *old = json_get(json_get(move->old_base, "repos"), entry->string);
    const cJSON *tip = json_get(move->tips, entry->string);
    const char *ref = ref_to_take(move, entry->string);
    json_set_string(entry, "repo", json_string(tip ? tip : old, "url", ""));
    json_set_string(entry, "at", or_default(ref, json_string(old, "commit", "")));
    json_set_string(entry, "as_branch", ref ? NULL : json_string(old, "branch", NULL));
}

static int take(struct base_work *work, const struct move *move, const atomic_bool *cancelled,
                struct error *err)
{
    cJSON *entry;
    if (!work->spec.repos)
        aim_project(work, move);
    cJSON_ArrayForEach(entry, work->spec.repos)
        aim_repo(entry, move);
    work->is_fresh = true;
    work->is_for_model = false;
    int result = snapshot_project(work, cancelled, err);
    work->subfolder = NULL;
    return result;
}

struct comparison {
    const struct snapshot *tips, *forks;
    struct tree_builder before;
};

static void add_difference(void *context, const char *path)
{
    struct comparison *c = context;
    if (!list_has(&c->tips->withheld, path) && !list_has(&c->forks->withheld, path))
        tree_add(&c->before, path, tree_find(c->forks->tree, path));
}

static int compare_with_forks(const struct base_work *tips, struct move move, cJSON *on_branch,
                              const atomic_bool *cancelled, struct error *err)
{
    struct base_work forks = {.store = tips->store,
                              .config = tips->config,
                              .hide = xstrdup(tips->hide),
                              .include = xstrdup(tips->include)};
    struct comparison c = {.tips = &tips->snapshot, .forks = &forks.snapshot};
    job_spec_copy(&forks.spec, &tips->spec);
    list_extend(&forks.skip, &tips->skip);
    move.takes_forks = true;
    int result = take(&forks, &move, cancelled, err);
    /* The project's folder may be new on the branch. */
    if (result < 0 && err->kind == ERR_USAGE && *or_empty(tips->snapshot.prefix))
        result = 0;
    if (result == 0)
        tree_compare(tips->snapshot.tree, forks.snapshot.tree, add_difference, &c);
    struct tree *before = tree_build(&c.before);
    json_set(on_branch, "before", tree_to_json(before));
    tree_drop(before);
    base_work_release(&forks);
    return result;
}

static cJSON *describe_move(const cJSON *old_base, const cJSON *found)
{
    const cJSON *tip;
    cJSON *on_branch = cJSON_CreateObject();
    cJSON *repos = json_set(on_branch, "repos", cJSON_CreateObject());
    json_merge(repos, json_get(json_get(old_base, "on_branch"), "repos"));
    cJSON_ArrayForEach(tip, json_get(found, "tips")) {
        cJSON *repo = json_set(repos, tip->string, cJSON_CreateObject());
        json_set_string(repo, "branch", json_string(tip, "branch", NULL));
        json_set_string(repo, "fork", json_string(tip, "fork", NULL));
    }
    json_set(on_branch, "rounds", cJSON_Duplicate(json_get(found, "rounds"), true));
    json_set_number(on_branch, "time", (double)(int64_t)clock_wall());
    return on_branch;
}

/* The job stays on its project, so it keeps that project's memories and instructions. */
static cJSON *make_event(const struct base_work *work, const cJSON *old_base,
                         const cJSON *on_branch)
{
    cJSON *event = base_event(work);
    json_set(event, "scope", cJSON_Duplicate(json_get(old_base, "scope"), true));
    json_set(event, "outside", cJSON_Duplicate(json_get(old_base, "outside"), true));
    json_set(event, "on_branch", cJSON_Duplicate(on_branch, true));
    return event;
}

int snapshot_branch(struct base_work *work, const char *key, const cJSON *old_base, cJSON **event,
                    const atomic_bool *cancelled, struct error *err)
{
    struct publication request = {
        .store = work->store, .config = work->config, .key = xstrdup(key)};
    cJSON *found = publish_find_tips(&request, cancelled, err);
    cJSON *on_branch = describe_move(old_base, found);
    struct move move = {.old_base = old_base,
                        .tips = json_get(found, "tips"),
                        .repos = json_get(on_branch, "repos")};
    int result = found ? 0 : -1;
    *event = NULL;
    if (cJSON_GetArraySize(move.tips)) {
        if (take(work, &move, cancelled, err) == 0 &&
            compare_with_forks(work, move, on_branch, cancelled, err) == 0)
            *event = make_event(work, old_base, on_branch);
        else
            result = -1;
    }
    cJSON_Delete(on_branch);
    cJSON_Delete(found);
    publication_release(&request);
    return result;
}
