/* Loads a job that is to be published, and divides it into its repositories. */
#include "actors/publish/internal.h"
#include "base/file.h"
#include "base/log.h"
#include "base/path.h"
#include "config/resolved_agent.h"
#include "store/job/published.h"
#include "store/vm_records.h"

/* A job that is published again keeps its branch, base and title, unless the user gives new
 * ones. */
static char *choose_setting(const struct publish_job *job, const cJSON *merged, const char *key)
{
    bool is_kept = job->state.published && !json_get(job->request->overrides, key);
    return xstrdup(json_string(is_kept ? job->state.published : merged, key, NULL));
}

/* A job can be published even if its agent is no longer in the config. */
static void load_settings(struct publish_job *job)
{
    struct error err;
    struct agent_config agent;
    cJSON *merged = cJSON_CreateObject();
    if (agent_config_resolve(&agent, job->request->config, &job->state.spec, &err) < 0)
        log_failure(LOG_WARN, &err, "publishing without the agent's settings");
    json_merge(merged, agent.publish);
    json_merge(merged, job->state.spec.publish);
    job->settings.closes = xstrdup(json_string(merged, "closes", NULL));
    job->settings.only = xstrdup(json_string(merged, "only", NULL));
    job->settings.append = json_bool(merged, "append", false) ||
                           json_bool(job->request->overrides, "append", false) ||
                           json_bool(job->state.published, "append", false);
    json_merge(merged, job->request->overrides);
    job->settings.branch = choose_setting(job, merged, "branch");
    job->settings.base = choose_setting(job, merged, "base");
    job->settings.title = choose_setting(job, merged, "title");
    job->settings.draft = json_bool(merged, "draft", false);
    cJSON_Delete(merged);
    agent_config_release(&agent);
}

int load_job(struct publish_job *job, struct error *err)
{
    const struct publication *request = job->request;
    struct buf identity = {0};
    cJSON *summary = NULL;
    bool loaded = state_load(&job->state, request->store, request->key, err) == 0 &&
                  store_summary(request->store, request->key, &summary, err) == 0 &&
                  store_identity(request->store, &identity, err) == 0;
    if (loaded)
        load_settings(job);
    job->overlay = overlay_of_view(&job->state.view, NULL);
    job->whole = published_whole_view(&job->state, job->state.view.changes);
    job->created = (int64_t)json_number(summary, "created", 0);
    job->marker = xformat("%s (%s)", request->key, buf_text(&identity));
    buf_release(&identity);
    cJSON_Delete(summary);
    return loaded ? 0 : -1;
}

static struct tree *files_below(struct tree *tree, const char *folder)
{
    if (!*folder)
        return tree_retain(tree);
    return view_changes_below(&(struct view){.changes = tree}, folder, true);
}

static struct view view_below(const struct view *view, const char *folder)
{
    return (struct view){files_below(view->base, folder), files_below(view->changes, folder)};
}

/* Returns what a "base" event would say of this repository alone. */
static cJSON *narrow_base(const cJSON *base, const char *folder)
{
    if (!json_get(base, "repos"))
        return cJSON_Duplicate(base, true);
    const cJSON *repository;
    cJSON *narrow = cJSON_CreateObject();
    cJSON *repositories = json_set(narrow, "repositories", cJSON_CreateArray());
    json_merge(narrow, json_get(json_get(base, "repos"), folder));
    cJSON_ArrayForEach(repository, json_get(base, "repositories")) {
        if (!streq(json_string(repository, "path", ""), folder))
            continue;
        cJSON *top = cJSON_Duplicate(repository, true);
        json_set_string(top, "path", "");
        cJSON_AddItemToArray(repositories, top);
    }
    return narrow;
}

static void narrow_spec(struct publish_context *p)
{
    struct job_spec *spec = &p->state.spec;
    const cJSON *entry = json_get(spec->repos, p->folder);
    if (entry) {
        spec->repo = (char *)json_string(entry, "repo", "");
        spec->ref = (char *)json_string(entry, "ref", NULL);
    } else if (spec->folder && published_move_of(&p->job->state, p->folder)) {
        /* The base is from a commit by now, and not from the user's files. */
        spec->repo = spec->folder;
        spec->ref_of_folder = spec->folder;
        spec->folder = NULL;
    }
}

/* A job that has not moved since it pushed continues from the commit that it pushed. */
static void skip_pushed_changes(struct publish_context *p)
{
    struct view *view = &p->state.view;
    struct view pushed = {view->base, files_below(p->job->state.published_changes, p->folder)};
    if (pushed.changes && json_get(p->last, "commit")) {
        struct view rest = {view_all_files(&pushed), view_difference(&pushed, view)};
        view_release(view);
        *view = rest;
        p->base = json_string(p->last, "commit", NULL);
        p->is_ahead_of_base = true;
    }
    tree_drop(pushed.changes);
}

static void find_earlier_rounds(struct publish_context *p)
{
    const struct job_state *state = &p->job->state;
    const cJSON *last = published_find(state, p->folder);
    const char *moved_to = json_string(published_move_of(state, p->folder), "branch", NULL);
    if (streq(json_string(last, "branch", NULL), p->branch))
        p->last = last;
    if (!p->settings.base)
        p->settings.base = (char *)json_string(last, "base", NULL);
    p->has_used_branch = json_get(p->last, "commit") || streq(moved_to, p->branch);
    if (!p->settings.append)
        return;
    skip_pushed_changes(p);
    p->created = json_count(json_get(state->base, "on_branch"), "time", p->created);
}

static void release_repository(struct publish_context *p)
{
    char *texts[] = {p->title,  p->body,   p->subject, p->trailers, p->url,    p->prefix, p->clone,
                     p->branch, p->target, p->tip,     p->commit,   p->pr_url, p->links};
    struct list *lists[] = {&p->warnings, &p->workflows, &p->uncommitted_files, &p->deleted_files,
                            &p->env};
    for (size_t i = 0; i < COUNT(texts); i++)
        free(texts[i]);
    for (size_t i = 0; i < COUNT(lists); i++)
        list_release(lists[i]);
    close_fd(&p->lock);
    forge_release(&p->forge);
    view_release(&p->state.view);
    view_release(&p->whole);
    cJSON_Delete(p->state.base);
    overlay_release(&p->overlay);
    free(p);
}

static void add_repository(struct publish_job *job, const char *folder)
{
    struct publish_context *p = NEW(struct publish_context);
    *p = (struct publish_context){.job = job,
                                  .request = job->request,
                                  .cancelled = job->cancelled,
                                  .folder = folder,
                                  .state = job->state,
                                  .settings = job->settings,
                                  .created = job->created,
                                  .branch = pr_text_branch(job),
                                  .lock = -1};
    p->state.view = view_below(&job->state.view, folder);
    p->whole = view_below(&job->whole, folder);
    p->state.base = narrow_base(job->state.base, folder);
    p->base = json_string(p->state.base, "commit", NULL);
    narrow_spec(p);
    find_earlier_rounds(p);
    p->overlay = overlay_of_view(&p->state.view, NULL);
    if (p->overlay.after || p->has_used_branch)
        *PUSH(job->repos, job->count) = p;
    else
        release_repository(p);
}

static bool is_in_a_repository(const struct publish_job *job, const char *path)
{
    const cJSON *repo;
    cJSON_ArrayForEach(repo, job->state.spec.repos)
        if (path_inside(path, repo->string))
            return true;
    return false;
}

void load_repositories(struct publish_job *job)
{
    const cJSON *repo;
    if (!job->state.spec.repos) {
        add_repository(job, "");
        return;
    }
    cJSON_ArrayForEach(repo, job->state.spec.repos)
        add_repository(job, repo->string);
    for (size_t i = 0; i < tree_count(job->overlay.after); i++)
        if (!is_in_a_repository(job, tree_at(job->overlay.after, i)->path))
            list_add(&job->loose_files, tree_at(job->overlay.after, i)->path);
}

void load_release(struct publish_job *job)
{
    char *texts[] = {job->marker,         job->settings.branch, job->settings.base,
                     job->settings.title, job->settings.closes, job->settings.only};
    for (size_t i = 0; i < job->count; i++)
        release_repository(job->repos[i]);
    free(job->repos);
    for (size_t i = 0; i < COUNT(texts); i++)
        free(texts[i]);
    cJSON_Delete(job->requested_by);
    list_release(&job->loose_files);
    overlay_release(&job->overlay);
    view_release(&job->whole);
    state_release(&job->state);
}
