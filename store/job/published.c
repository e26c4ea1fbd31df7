#include "store/job/published.h"

#include "base/path.h"
#include "store/job/model_commits.h"

static bool is_in_any(const char *path, const struct list *folders)
{
    for (size_t i = 0; i < folders->count; i++)
        if (!*folders->items[i] || path_inside(path, folders->items[i]))
            return true;
    return false;
}

static void add_files(struct tree_builder *to, const struct tree *from, const struct list *folders,
                      bool inside)
{
    for (size_t i = 0; i < tree_count(from); i++)
        if (is_in_any(tree_at(from, i)->path, folders) == inside)
            tree_add(to, tree_at(from, i)->path, tree_at(from, i));
}

void published_fold(struct job_state *state, const cJSON *event)
{
    struct list pushed = {0};
    struct tree_builder files = {0};
    json_strings(json_get(event, "pushed"), &pushed);
    if (!json_get(event, "pull_requests")) /* an event of the first release */
        list_add(&pushed, "");
    add_files(&files, state->published_changes, &pushed, false);
    add_files(&files, state->view.changes, &pushed, true);
    tree_set(&state->published_changes, tree_build(&files));
    for (size_t i = 0; i < pushed.count; i++)
        model_commits_mark_published(state->commits, pushed.items[i]);
    if (pushed.count && (!state->published_answer || !json_bool(event, "append", false)))
        string_set(&state->published_answer, or_empty(state->answer));
    list_release(&pushed);
}

const cJSON *published_find(const struct job_state *state, const char *folder)
{
    const cJSON *all = json_get(state->published, "pull_requests"), *entry;
    cJSON_ArrayForEach(entry, all)
        if (streq(json_string(entry, "folder", NULL), folder))
            return entry;
    return all || *folder ? NULL : state->published;
}

const cJSON *published_move_of(const struct job_state *state, const char *folder)
{
    return json_get(json_get(json_get(state->base, "on_branch"), "repos"), folder);
}

const char *published_fork(const struct job_state *state, const char *folder,
                           const char *base_commit)
{
    return json_string(published_move_of(state, folder), "fork", base_commit);
}

struct view published_whole_view(const struct job_state *state, struct tree *changes)
{
    struct view now = {state->view.base, changes};
    struct tree *before = tree_from_json(json_get(json_get(state->base, "on_branch"), "before"));
    if (!before)
        return view_copy(&now);
    struct view forks = {state->view.base, before};
    struct view whole = {view_all_files(&forks), view_difference(&forks, &now)};
    tree_drop(before);
    return whole;
}
