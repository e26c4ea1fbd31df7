/* The events that change the job's files, and what is known about its VMs. */
#include "base/mnt.h"
#include "base/path.h"
#include "store/job/fold.h"
#include "store/job/model_commits.h"
#include "store/job/spec.h"

void vm_sync_state_free(void *value)
{
    struct vm_sync_state *sync_state = value;
    if (!sync_state)
        return;
    free(sync_state->name);
    free(sync_state->workspace_id);
    tree_drop(sync_state->synced);
    tree_drop(sync_state->setup_changes);
    list_release(&sync_state->writing);
    free(sync_state);
}

void state_clear_rounds(struct job_state *state)
{
    while (state->round_count)
        tree_drop(state->rounds[--state->round_count]);
    free(state->rounds);
    state->rounds = NULL;
}

/* These warnings are for the model as well as the user. */
static void note_sandbox_warnings(struct job_state *state, const cJSON *warnings)
{
    const cJSON *warning;
    cJSON_ArrayForEach(warning, warnings) {
        size_t before = state->warnings.count;
        state_add_warning(state, cJSON_GetStringValue(warning));
        if (state->warnings.count > before)
            list_take(&state->notes, xformat("Warning: %s", warning->valuestring));
    }
}

static void move_to_new_project(struct job_state *state, const cJSON *place)
{
    struct earlier_base old = {.commit = xstrdup(json_string(state->base, "commit", NULL)),
                               .changes = tree_retain(state->view.changes),
                               .applied = tree_from_json(json_get(state->rebase, "applied"))};
    hash_parse(json_string(state->base, "tree", ""), &old.tree);
    *PUSH(state->earlier_bases, state->earlier_base_count) = old;
    spec_move_to(&state->spec, place);
    if (job_spec_user_folder(&state->spec))
        list_add_once(&state->roots, job_spec_user_folder(&state->spec));
}

/* Drops everything that was relative to the old base. A "changes" event follows, with the changes
 * that still apply. On its branch's tip, a job has the same project, and its overlay still has all
 * of its work. */
static void move_to_new_base(struct job_state *state, const cJSON *place)
{
    if (!json_bool(place, "branch", false))
        move_to_new_project(state, place);
    state->check_passed = false;
    tree_set(&state->view.changes, NULL);
    tree_set(&state->published_changes, NULL);
    tree_set(&state->stale_reads, NULL);
    tree_set(&state->before_new_rules, NULL);
    list_release(&state->left_out);
    list_release(&state->refused);
    list_release(&state->notes);
    map_release(&state->subagents, NULL);
    replace_json(&state->rebase, NULL);
}

bool fold_base(struct job_state *state, cJSON *data)
{
    if (json_get(state->spec.trial, "seconds") && !state->base)
        state->seconds_before = json_number(data, "seconds", 0);
    if (state->base && json_get(data, "moved_to")) {
        move_to_new_base(state, json_get(data, "moved_to"));
        model_commits_on_new_base(state->commits, json_get(data, "on_branch") != NULL);
        fold_sandboxes_on_new_base(state, json_bool(data, "denies_more", false));
    }
    if (state->check_status == CHECK_PASSING)
        state->check_status = CHECK_NOT_PASSING;
    cJSON_Delete(state->base);
    state->base = data;
    state->was_rewound_before_base = state->was_rewound;
    tree_set(&state->outside, tree_from_json(json_get(data, "outside")));
    state_clear_rounds(state);
    note_sandbox_warnings(state, json_get(data, "warnings"));
    if (json_get(data, "workdir"))
        list_add_once(&state->roots, json_string(data, "workdir", ""));
    return true;
}

bool fold_rebase(struct job_state *state, cJSON *data)
{
    bool is_needed = !json_bool(data, "unchanged", false);
    replace_json(&state->rebase, is_needed ? data : NULL);
    return is_needed;
}

static void note_dropped(struct job_state *state, const cJSON *data)
{
    const cJSON *entry;
    cJSON_ArrayForEach(entry, json_get(data, "dropped")) {
        if (!cJSON_IsString(entry) || !*entry->valuestring || state->dropped.count >= MAX_NOTED)
            continue;
        list_add_once(&state->dropped, entry->valuestring);
        if (!json_get(data, "call"))
            list_add_once(&state->dropped_untold, entry->valuestring);
    }
}

static void note_vm(struct job_state *state, const cJSON *data)
{
    const cJSON *report = json_get(data, "vm");
    const char *entry = json_string(report, "entry", ""),
               *workspace_id = json_string(report, "lease", "");
    struct vm_sync_state *sync_state = map_get(&state->vms, entry);
    if (!sync_state || !streq(sync_state->workspace_id, workspace_id)) {
        struct vm_sync_state *former = sync_state;
        sync_state = NEW(struct vm_sync_state);
        *sync_state = (struct vm_sync_state){.name = xstrdup(json_string(report, "name", "")),
                                             .workspace_id = xstrdup(workspace_id),
                                             .is_restored = json_bool(report, "restored", false)};
        sync_state->replacement_untold =
            former && !former->is_inherited &&
            !(former->notice == SANDBOX_KEPT && sync_state->is_restored);
        sync_state->loss_untold =
            former && !former->is_inherited && (former->loss_untold || !sync_state->is_restored);
        if (former && former->may_have_new_commits && !sync_state->is_restored)
            model_commits_note_loss(&state->commits);
        vm_sync_state_free(map_put(&state->vms, entry, sync_state));
    }
    sync_state->notice = SANDBOX_NO_NOTICE;
    sync_state->calls += json_get(data, "call") != NULL;
    sync_state->replacement_untold &= !json_get(data, "call");
    sync_state->loss_untold &= !json_get(data, "call");
    state_add_warning(state, json_string(report, "warning", NULL));
    note_sandbox_warnings(state, json_get(report, "warnings"));
    /* Changes that the job refused or merged are still on the VM in their original form. */
    static const char *const only_there[] = {"refused", "unsynced"};
    struct view there = view_copy(&state->view);
    for (size_t i = 0; i < COUNT(only_there); i++) {
        struct tree *files = tree_from_json(json_get(data, only_there[i]));
        view_apply(&there, files);
        tree_drop(files);
    }
    tree_set(&sync_state->synced, tree_retain(there.changes));
    view_release(&there);
    if (json_get(report, "drift")) {
        tree_set(&sync_state->setup_changes, tree_from_json(json_get(report, "drift")));
        sync_state->has_setup_changes = true;
    }
    list_add_once(&state->roots, json_string(report, "workspace", "/workspace"));
    if (json_get(report, "top"))
        list_add_once(&state->memory_roots, json_string(report, "top", ""));
    sync_state->git_used = json_bool(data, "git_used", false);
    sync_state->may_have_new_commits = sync_state->git_used;
    sync_state->is_busy = json_bool(data, "busy", false);
    list_release(&sync_state->writing);
    json_strings(json_get(data, "writing"), &sync_state->writing);
    state->has_new_ignore_rules = false;
    tree_set(&state->before_new_rules, NULL);
    note_dropped(state, data);
}

/* Takes ownership of `added`. If a file is there twice, the older version is kept, since that is
 * the one that the model knows. */
static void update_unseen(struct job_state *state, struct tree *added, const char *removed)
{
    struct tree_builder builder = {0};
    for (size_t i = 0; i < tree_count(added); i++)
        if (!tree_find(state->stale_reads, tree_at(added, i)->path))
            tree_add(&builder, tree_at(added, i)->path, tree_at(added, i));
    struct tree *put = tree_build(&builder);
    if (removed)
        tree_add(&builder, removed, NULL);
    struct tree *read = tree_build(&builder);
    tree_set(&state->stale_reads, tree_edit(state->stale_reads, put, read));
    tree_drop(put);
    tree_drop(read);
    tree_drop(added);
}

static void note_unseen(struct job_state *state, const cJSON *data, const struct tree *changes)
{
    struct tree_builder before = {0};
    for (size_t i = 0; json_get(data, "had_person") && i < tree_count(changes); i++)
        tree_add(&before, tree_at(changes, i)->path,
                 view_find(&state->view, tree_at(changes, i)->path));
    struct tree *added =
        json_get(data, "unseen") ? tree_from_json(json_get(data, "unseen")) : tree_build(&before);
    char *read = json_get(data, "caught_up") ? json_path(json_get(data, "caught_up")) : NULL;
    if (added || read)
        update_unseen(state, added, read);
    tree_builder_release(&before);
    free(read);
}

static void note_ignore_rules(struct job_state *state, const struct tree *changes)
{
    for (size_t i = 0; i < tree_count(changes); i++) {
        const char *path = tree_at(changes, i)->path;
        if (!streq(path_name(path), ".gitignore") || mnt_has(path))
            continue;
        state->has_new_ignore_rules = state->vms.count;
        if (!state->before_new_rules)
            state->before_new_rules = tree_retain(state->view.changes);
    }
}

static void note_unstaged(struct job_state *state, const cJSON *data, const struct tree *changes)
{
    for (size_t i = 0; i < tree_count(changes); i++) {
        const struct entry *file = tree_at(changes, i);
        if (!entry_exists(file))
            map_remove(&state->unstaged, file->path);
        else if (!json_get(data, "vm") && !view_find(&state->view, file->path))
            map_add(&state->unstaged, file->path);
    }
}

bool fold_changes(struct job_state *state, cJSON *data)
{
    const cJSON *item;
    struct tree *changes = tree_from_json(json_get(data, "changes"));
    note_unseen(state, data, changes);
    note_unstaged(state, data, changes);
    if (!json_get(data, "handed"))
        note_ignore_rules(state, changes);
    view_apply(&state->view, changes);
    if (json_get(data, "note"))
        list_add(&state->notes, json_string(data, "note", ""));
    if (tree_count(changes) && state->check_status == CHECK_PASSING)
        state->check_status = CHECK_NOT_PASSING;
    tree_drop(changes);
    if (json_get(data, "handed")) {
        tree_set(&state->handed, tree_retain(state->view.changes));
        state->handed_number = (uint32_t)json_count(data, "handed", 0);
        state->usage_since_handed = (struct usage){0};
        string_set(&state->answer, NULL);
    }
    if (json_get(data, "vm"))
        note_vm(state, data);
    fold_sandboxes(state, data);
    if (json_get(data, "left_out")) {
        list_release(&state->left_out);
        json_strings(json_get(data, "left_out"), &state->left_out);
    }
    cJSON_ArrayForEach(item, json_get(data, "seen"))
        versions_set(&state->seen, json_string(item, "path", ""), json_count(item, "version", 0));
    cJSON_ArrayForEach(item, json_get(data, "refused"))
        if (state->refused.count < MAX_NOTED && json_get(item, "path"))
            list_add_once(&state->refused, json_string(item, "path", ""));
    return false;
}

/* If the event has "changes", they take files out of the overlay. An event with no "source" is
 * about files that were still being written. */
bool fold_saved(struct job_state *state, cJSON *data)
{
    saved_work_fold(&state->saved_work, data);
    tree_set(&state->saved, saved_work_files(&state->saved_work));
    if (json_get(data, "changes") && !json_get(data, "source"))
        MAP_EACH(item, &state->vms)
            list_release(&((struct vm_sync_state *)item->value)->writing);
    return fold_changes(state, data);
}

bool fold_commits(struct job_state *state, cJSON *data)
{
    model_commits_add(&state->commits, data);
    return true;
}

bool fold_secrets(struct job_state *state, cJSON *data)
{
    tree_set(&state->flagged, tree_from_json(json_get(data, "files")));
    return false;
}
