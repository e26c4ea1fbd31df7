#include "actors/job/project/snapshot_project.h"

#include "actors/job/project/known_secrets.h"
#include "actors/job/project/outside_files.h"
#include "actors/job/project/scope_cache.h"
#include "actors/job/project/snapshot_commit.h"
#include "actors/job/project/snapshot_repos.h"
#include "actors/job/project/upload_scan.h"
#include "base/log.h"
#include "base/path.h"
#include "config/task_sandbox.h"
#include "store/blob_gc.h"
#include "store/job/spec.h"
#include "store/memory/memory.h"
#include "store/memory/scope.h"

char *base_rules(const cJSON *patterns)
{
    struct buf rules = {0};
    const cJSON *pattern;
    cJSON_ArrayForEach(pattern, patterns)
        if (cJSON_IsString(pattern))
            buf_printf(&rules, "%s\n",
                       pattern->valuestring + starts_with(pattern->valuestring, "./"));
    return buf_detach(&rules);
}

char *base_include_rules(const struct agent_config *agent, const struct job_spec *spec)
{
    char *agents = base_rules(agent->include), *jobs = job_spec_include_rules(spec);
    char *both = xformat("%s%s", agents, jobs);
    free(agents);
    free(jobs);
    return both;
}

static void copy_ignore_rules(cJSON *to, const cJSON *from)
{
    static const char *const names[] = {"global-exclude", "exclude"};
    cJSON *files = json_get(to, "files");
    for (size_t i = 0; to && i < COUNT(names); i++) {
        files = files ? files : json_set(to, "files", cJSON_CreateObject());
        json_set_string(files, names[i], json_string(json_get(from, "files"), names[i], NULL));
    }
}

static int add_included_files(struct base_work *work, const struct tree *included,
                              struct error *err)
{
    struct snapshot *snapshot = &work->snapshot;
    struct view view = {.base = snapshot->tree};
    struct tree_builder all = {0};
    for (size_t i = 0; i < tree_count(included); i++)
        if (!view_find_above(&view, tree_at(included, i)->path) &&
            !view_has_folder(&view, tree_at(included, i)->path))
            tree_add(&all, tree_at(included, i)->path, tree_at(included, i));
    for (size_t i = 0; i < tree_count(view.base); i++)
        tree_add(&all, tree_at(view.base, i)->path, tree_at(view.base, i));
    tree_set(&snapshot->tree, tree_build(&all));
    return tree_save(snapshot->tree, &work->store->blobs, &snapshot->hash, err);
}

/* For a job on another commit of a local folder. As `git checkout` would, it keeps the folder's
 * ignored files and the user's ignore rules. */
static int add_from_folder(struct base_work *work, struct snapshot_request request,
                           struct error *err)
{
    struct snapshot *snapshot = &work->snapshot, extras;
    request.folder = job_spec_user_folder(&work->spec);
    request.only_included = true;
    request.finds_uncommitted = false;
    int result = snapshot_folder(&request, &extras, err);
    for (size_t i = 0; i < extras.dependencies.count; i++)
        if (!view_has_folder(&(struct view){.base = snapshot->tree}, extras.dependencies.items[i]))
            list_add(&snapshot->dependencies, extras.dependencies.items[i]);
    for (size_t i = 0; i < extras.withheld.count; i++) {
        const char *path = extras.withheld.items[i];
        if (!ends_with(path, "/") && !tree_find(snapshot->tree, path))
            list_add_once(&snapshot->withheld, path);
    }
    copy_ignore_rules(cJSON_GetArrayItem(snapshot->repositories, 0),
                      cJSON_GetArrayItem(extras.repositories, 0));
    if (result == 0 && extras.tree)
        result = add_included_files(work, extras.tree, err);
    snapshot_release(&extras);
    return result;
}

static char *hidden_rules(const struct base_work *work)
{
    struct buf rules = {0};
    buf_puts(&rules, work->hide);
    withhold_add_rules(&rules, &work->snapshot.withheld);
    return buf_detach(&rules);
}

/* Empties the builder. The result is one array, as a tree that was loaded is. */
static struct tree *without(const struct tree *tree, struct tree_builder *paths)
{
    struct tree *removed = tree_build(paths);
    struct tree_builder kept = {0};
    for (size_t i = 0; i < tree_count(tree); i++)
        if (!tree_find(removed, tree_at(tree, i)->path))
            tree_add(&kept, tree_at(tree, i)->path, tree_at(tree, i));
    tree_drop(removed);
    return tree_build(&kept);
}

/* Makes the base from files that are already stored, without those that are hidden or contain a
 * secret. `hash` is the tree's own if that is stored too, or NULL. */
static int snapshot_stored_tree(struct base_work *work, struct tree *found, const struct hash *hash,
                                const struct snapshot_request *request, struct error *err)
{
    struct tree_builder left_out = {0};
    struct list *withheld = &work->snapshot.withheld;
    /* A key in a task's image is part of the task, and not the user's. */
    bool is_filtered = !work->workdir || !task_sandbox_of(&work->spec);
    if (is_filtered && upload_scan(found, request, withheld, err) < 0)
        return -1;
    for (size_t i = 0; is_filtered && i < tree_count(found); i++) {
        const char *path = tree_at(found, i)->path;
        if (ignore_covers(request->hide, path) || list_has(withheld, path))
            tree_add(&left_out, path, NULL);
    }
    if (hash && !left_out.count) {
        work->snapshot.tree = tree_retain(found);
        work->snapshot.hash = *hash;
        return 0;
    }
    work->snapshot.tree = without(found, &left_out);
    return tree_save(work->snapshot.tree, &work->store->blobs, &work->snapshot.hash, err);
}

/* The server filters the list itself, because the client may have had old `hide` patterns, or
 * none. */
static cJSON *uncommitted_without_hidden(const cJSON *uploaded, const struct ignore *hide)
{
    struct list all = {0}, shown = {0};
    cJSON *uncommitted = cJSON_Duplicate(uploaded, true);
    json_strings(json_get(uploaded, "paths"), &all);
    for (size_t i = 0; i < all.count; i++)
        if (!ignore_covers(hide, all.items[i]))
            list_add(&shown, all.items[i]);
    if (uncommitted) {
        json_set_strings(uncommitted, "paths", &shown);
        json_set_number(uncommitted, "count",
                        json_number(uploaded, "count", 0) - (double)(all.count - shown.count));
    }
    list_release(&all);
    list_release(&shown);
    return uncommitted;
}

static int store_outside(struct base_work *work, const cJSON *files, const struct ignore *hide,
                         struct error *err)
{
    const char *prefix = work->snapshot.prefix;
    return outside_files_store(files, prefix ? prefix : "", hide, &work->store->blobs,
                               &work->outside, err);
}

static int snapshot_local_folder(struct base_work *work, const struct snapshot_request *request,
                                 struct error *err)
{
    if (snapshot_folder(request, &work->snapshot, err) < 0)
        return -1;
    if (!work->is_for_model)
        return 0;
    cJSON *files = outside_files_read(request->folder, or_empty(work->spec.start),
                                      work->spec.personal, &work->snapshot);
    int result = store_outside(work, files, request->hide, err);
    cJSON_Delete(files);
    return result;
}

static int filter_uploaded_files(struct base_work *work, struct tree *uploaded,
                                 const struct hash *hash, struct snapshot_request request,
                                 struct error *err)
{
    const cJSON *upload = work->spec.upload;
    struct ignore include = {0};
    struct list withheld = {0};
    json_strings(json_get(upload, "withheld"), &withheld);
    for (size_t i = 0; i < withheld.count; i++)
        if (!tree_find(uploaded, withheld.items[i]))
            list_add(&work->snapshot.withheld, withheld.items[i]);
    ignore_add(&include, "", json_string(upload, "include", ""));
    request.include = &include;
    int result = snapshot_stored_tree(work, uploaded, hash, &request, err);
    list_release(&withheld);
    ignore_release(&include);
    return result;
}

static int snapshot_upload(struct base_work *work, const struct snapshot_request *request,
                           struct error *err)
{
    const struct ignore *hide = request->hide;
    const cJSON *upload = work->spec.upload, *repository;
    struct snapshot *snapshot = &work->snapshot;
    struct hash hash = {0};
    struct tree *uploaded = NULL;
    hash_parse(work->spec.tree, &hash);
    snapshot->commit = xstrdup(work->spec.commit);
    snapshot->prefix = xstrdup(json_string(upload, "prefix", NULL));
    snapshot->repositories = cJSON_CreateArray();
    cJSON_ArrayForEach(repository, json_get(upload, "repositories")) {
        char *inside = path_join(json_string(repository, "path", ""), ".git");
        if (!snapshot->repositories->child || !ignore_covers(hide, inside))
            cJSON_AddItemToArray(snapshot->repositories, cJSON_Duplicate(repository, true));
        free(inside);
    }
    json_strings(json_get(upload, "warnings"), &snapshot->warnings);
    snapshot->uncommitted = uncommitted_without_hidden(json_get(upload, "uncommitted"), hide);
    if (store_outside(work, json_get(upload, "outside"), hide, err) < 0)
        return -1;
    int result = tree_load(&work->store->blobs, &hash, &uploaded, err);
    if (result == 0)
        result = filter_uploaded_files(work, uploaded, &hash, *request, err);
    tree_drop(uploaded);
    return result;
}

static int snapshot_from_source(struct base_work *work, const struct snapshot_request *request,
                                struct error *err)
{
    if (work->workdir || !job_spec_has_project(&work->spec))
        return snapshot_stored_tree(work, work->view.base, NULL, request, err);
    if (work->spec.tree)
        return snapshot_upload(work, request, err);
    if (!request->folder && !work->spec.repo)
        return snapshot_repos(work, request, err);
    if (request->folder)
        return snapshot_local_folder(work, request, err);
    if (snapshot_commit(work, request, err) < 0)
        return -1;
    return job_spec_user_folder(&work->spec) ? add_from_folder(work, *request, err) : 0;
}

static char *make_sharing_key(const struct base_work *work, const struct secret_finder *secrets)
{
    cJSON *all = cJSON_CreateObject();
    json_set_string(all, "project", job_spec_user_folder(&work->spec));
    json_set_bool(all, "ref", work->spec.ref);
    json_set_bool(all, "for_model", work->is_for_model);
    json_set_string(all, "include", work->include);
    json_set_string(all, "hide", work->hide);
    json_set_number(all, "secrets", secrets->fingerprint);
    json_set_strings(all, "skip", &work->skip);
    char *text = json_text(all);
    cJSON_Delete(all);
    return text;
}

/* Finds the project's memory scope, and migrates any memories that are stored under its older
 * name. */
static int find_scope(struct base_work *work, const struct snapshot_request *request,
                      struct error *err)
{
    work->scope = scope_cache_find(&work->spec, request, &work->snapshot);
    char *earlier = scope_before_upgrade(&work->spec);
    int result = 0;
    if (!streq(earlier, work->scope))
        result = store_memory_adopt(work->store, earlier, work->scope, err);
    free(earlier);
    return result;
}

int snapshot_project(void *body, const atomic_bool *cancelled, struct error *err)
{
    struct base_work *work = body;
    struct ignore hide = {0}, include = {0};
    char *stat_cache_folder = store_scans_folder(work->store, err);
    if (!stat_cache_folder)
        return -1;
    ignore_add(&hide, "", work->hide);
    ignore_add(&include, "", work->include);
    list_add(&work->skip, work->store->folder);
    struct secret_finder secrets = known_secrets_finder();
    char *sharing_key = work->seen ? NULL : make_sharing_key(work, &secrets);
    struct snapshot_request request = {.sharing_key = sharing_key,
                                       .folder = work->spec.folder,
                                       .hide = &hide,
                                       .include = &include,
                                       .secrets = secrets,
                                       .seen = work->seen,
                                       .watched = outside_files_watched,
                                       .finds_uncommitted = work->is_for_model && work->spec.folder,
                                       .skip = &work->skip,
                                       .blobs = &work->store->blobs,
                                       .stat_cache_folder = stat_cache_folder,
                                       .cancelled = cancelled};
    int result = snapshot_from_source(work, &request, err);
    if (result == 0)
        log_debug("the base has %zu files, and %zu are withheld", tree_count(work->snapshot.tree),
                  work->snapshot.withheld.count);
    if (result == 0 && work->is_for_model)
        result = find_scope(work, &request, err);
    list_sort(&work->snapshot.withheld);
    ignore_release(&include);
    ignore_release(&hide);
    free(sharing_key);
    free(stat_cache_folder);
    return result;
}

void base_work_release(void *body)
{
    struct base_work *work = body;
    job_spec_release(&work->spec);
    free(work->hide);
    free(work->include);
    free(work->workdir);
    free(work->scope);
    tree_drop(work->outside);
    tree_drop(work->seen);
    cJSON_Delete(work->vm_facts);
    cJSON_Delete(work->host_rules);
    cJSON_Delete(work->repos);
    cJSON_Delete(work->sizes);
    list_release(&work->skip);
    list_release(&work->shown);
    view_release(&work->view);
    snapshot_release(&work->snapshot);
}

cJSON *base_event(const struct base_work *work)
{
    const struct snapshot *snapshot = &work->snapshot;
    cJSON *event = cJSON_CreateObject();
    json_set_string(event, "tree", hash_hex(&snapshot->hash).text);
    json_set_number(event, "files", (double)tree_count(snapshot->tree));
    json_set_string(event, "commit", snapshot->commit);
    json_set_string(event, "prefix", snapshot->prefix);
    json_set(event, "repositories", cJSON_Duplicate(snapshot->repositories, true));
    if (work->repos)
        json_set(event, "repos", cJSON_Duplicate(work->repos, true));
    if (work->sizes)
        json_set(event, "sizes", cJSON_Duplicate(work->sizes, true));
    json_set_string(event, "scope", work->scope);
    char *hidden = hidden_rules(work);
    json_set_string(event, "hide", hidden);
    free(hidden);
    json_set_strings(event, "withheld", &snapshot->withheld);
    json_set_string(event, "include", work->include);
    if (work->workdir)
        json_set_string(event, "workdir", work->workdir);
    if (work->outside)
        json_set(event, "outside", tree_to_json(work->outside));
    if (snapshot->uncommitted)
        json_set(event, "uncommitted", cJSON_Duplicate(snapshot->uncommitted, true));
    json_set_strings(event, "dependencies", &snapshot->dependencies);
    json_set_strings(event, "warnings", &snapshot->warnings);
    return event;
}

/* A "base" event that the first release stored has only "repository" and "commit". */
static cJSON *repositories_of(const cJSON *base)
{
    if (json_get(base, "repositories"))
        return cJSON_Duplicate(json_get(base, "repositories"), true);
    cJSON *repositories = cJSON_CreateArray(), *top = json_push(repositories);
    json_set_string(top, "source", json_string(base, "repository", NULL));
    json_set_string(top, "commit", json_string(base, "commit", NULL));
    json_set_string(top, "branch", "main");
    return repositories;
}

cJSON *base_vm_facts(const struct job_spec *spec, const cJSON *base,
                     const struct agent_config *agent, const char *entry)
{
    static const char *const from_base[] = {"hide", "withheld", "dependencies", "tree",
                                            "before_job"};
    cJSON *facts = cJSON_CreateObject();
    json_set_string(facts, "entry", entry);
    json_set(facts, "settings", cJSON_Duplicate(agent_config_vm(agent, entry), true));
    json_set_string(facts, "project", job_spec_user_folder(spec));
    cJSON *repositories = json_set(facts, "repositories", repositories_of(base)), *repository;
    /* A later tag on an earlier commit may tell a trial its answer. */
    cJSON_ArrayForEach(repository, repositories)
        if (spec->trial && (spec->repo || spec->repos))
            json_set_bool(repository, "no_later_tags", true);
    if (!json_get(json_get(facts, "settings"), "workdir"))
        json_set_string(facts, "start", spec->start);
    if (agent->has_mnt && !job_spec_has_project(spec) && !json_get(base, "workdir"))
        json_set_bool(facts, "has_no_git", true);
    json_set_bool(facts, "personal", spec->personal && !task_sandbox_of(spec));
    json_set_string(facts, "owner", or_default(spec->account, spec->owner));
    for (size_t i = 0; i < COUNT(from_base); i++)
        json_set(facts, from_base[i], cJSON_Duplicate(json_get(base, from_base[i]), true));
    if (!base) {
        char *hide = base_rules(agent->hide);
        json_set_string(facts, "hide", hide);
        free(hide);
    }
    return facts;
}
