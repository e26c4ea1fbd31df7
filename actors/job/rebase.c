#include "actors/job/rebase.h"

#include "actors/job/internal.h"
#include "actors/job/project/snapshot_branch.h"
#include "actors/job/prompt/prompt.h"
#include "base/mnt.h"
#include "base/text.h"
#include "overlay/merge.h"
#include "overlay/patch.h"

#define MAX_SHOWN_DIFF (12 * KIB)
#define MAX_DIFFED_BYTES MIB
#define MAX_UNSEEN 1000
#define FOLDER_NOTE                                                                                \
    "The workspace is now the user's folder as it is at present, with those of your changes that " \
    "they have not applied yet. "
#define BRANCH_NOTE                                                                                \
    "The workspace is now the tip of the pull request's branch, with those of your changes that "  \
    "have not been pushed yet. Your changes are pushed when you finish, and the first line of "    \
    "your "                                                                                        \
    "answer is the commit's subject. "

struct rebase {
    struct base_work *base; /* its view is the job's workspace before the rebase */
    struct tree *applied;   /* or pushed */
    char *key;              /* set only for a move to the job's branch */
    cJSON *old_base; /* if set, a project that still matches this "base" event is not taken */
    /* Results. */
    cJSON *new_base; /* NULL if nothing has changed */
    struct tree *changes, *stale_reads;
    cJSON *saved;
    struct buf note;
};

static void release_rebase(void *body)
{
    struct rebase *rebase = body;
    base_work_release(rebase->base);
    free(rebase->base);
    tree_drop(rebase->applied);
    tree_drop(rebase->changes);
    tree_drop(rebase->stale_reads);
    cJSON_Delete(rebase->saved);
    free(rebase->key);
    cJSON_Delete(rebase->old_base);
    cJSON_Delete(rebase->new_base);
    buf_release(&rebase->note);
}

const struct topic rebase_topic = {"rebase job", release_rebase};

/* Returns the job's changes since they were last applied. If `only` is given, returns just the
 * changes to those paths; if `except` is given, just the changes to other paths. */
static struct overlay pending_changes(const struct rebase *rebase, const struct list *only,
                                      const struct list *except)
{
    const struct view *old = &rebase->base->view;
    const struct tree *sides[] = {old->changes, rebase->applied};
    struct tree_builder before = {0}, after = {0};
    for (size_t side = 0; side < COUNT(sides); side++) {
        for (size_t i = 0; i < tree_count(sides[side]); i++) {
            const char *path = tree_at(sides[side], i)->path;
            const struct entry *applied = tree_find(rebase->applied, path);
            const struct entry *ancestor = applied ? applied : tree_find(old->base, path);
            if (entry_same(ancestor, view_find(old, path)) || overlay_reserves(path) ||
                (only && !list_has(only, path)) || (except && list_has(except, path)))
                continue;
            tree_add(&after, path, view_find(old, path));
            if (entry_exists(ancestor))
                tree_add(&before, path, ancestor);
        }
    }
    return (struct overlay){.before = tree_build(&before), .after = tree_build(&after)};
}

static int add_diff(struct buf *note, const struct overlay *overlay, struct blobs *blobs,
                    struct error *err)
{
    struct list paths = {0};
    struct buf patch = {0}, clean = {0};
    for (size_t i = 0; i < overlay->after->count; i++)
        list_add(&paths, tree_at(overlay->after, i)->path);
    list_join(&patch, &paths, 100);
    buf_putc(&patch, '\n');
    bool is_small =
        overlay->after->bytes + (overlay->before ? overlay->before->bytes : 0) <= MAX_DIFFED_BYTES;
    int result = is_small ? patch_text(&patch, overlay, blobs, false, NULL, err) : 0;
    text_escape(&clean, patch.data, patch.size);
    text_cap(note, clean.data, clean.size, MAX_SHOWN_DIFF);
    buf_end_line(note);
    list_release(&paths);
    buf_release(&patch);
    buf_release(&clean);
    return result;
}

static int describe_folder(struct rebase *rebase, const struct view *now, struct error *err)
{
    struct tree *old = view_all_files(&rebase->base->view), *new = view_all_files(now);
    struct overlay moved = overlay_between(old, new, NULL);
    struct tree_builder stale_reads = {0};
    int result = 0;
    buf_puts(&rebase->note, rebase->key ? BRANCH_NOTE : FOLDER_NOTE);
    buf_puts(&rebase->note,
             "The next command runs in a new shell, in the folder where you began. ");
    buf_puts(&rebase->note, rebase->key ? "Git has the branch's commits, and no others of yours. "
                                        : "Git has their commits, and not yours. ");
    buf_puts(&rebase->note,
             moved.after ? "These files differ from how you left them: " : "No file differs.\n");
    if (moved.after)
        result = add_diff(&rebase->note, &moved, &rebase->base->store->blobs, err);
    for (size_t i = 0; moved.after && i < MIN(moved.after->count, MAX_UNSEEN); i++)
        tree_add(&stale_reads, tree_at(moved.after, i)->path,
                 tree_find(old, tree_at(moved.after, i)->path));
    rebase->stale_reads = tree_build(&stale_reads);
    overlay_release(&moved);
    tree_drop(old);
    tree_drop(new);
    return result;
}

/* The user's version is kept, since conflict markers could end up in their folder unresolved. */
static int save_conflicts(struct rebase *rebase, const struct list *paths, struct error *err)
{
    struct blobs *blobs = &rebase->base->store->blobs;
    struct overlay lost = pending_changes(rebase, paths, NULL);
    buf_printf(&rebase->note,
               "\nThese changes of yours conflict with %s, and were taken "
               "out. Make them again where they are still wanted%s: ",
               rebase->key ? "what has been pushed" : "the user's",
               rebase->key ? ", and then give your whole answer" : "");
    int result = add_diff(&rebase->note, &lost, blobs, err);
    lost.prefix = xstrdup(rebase->base->snapshot.prefix);
    enum saved_kind kind = rebase->key ? SAVED_OVERTAKEN : SAVED_CONFLICT;
    rebase->saved = saved_event_new(NULL);
    if (result == 0)
        result = saved_event_add_overlay(rebase->saved, kind, &lost, blobs, err);
    overlay_release(&lost);
    return result;
}

static bool matches_old_base(const struct rebase *rebase)
{
    static const char *const keys[] = {"tree", "commit", "hide", "outside", "dependencies"};
    bool matches = true;
    for (size_t i = 0; i < COUNT(keys); i++) {
        const cJSON *now = json_get(rebase->new_base, keys[i]),
                    *before = json_get(rebase->old_base, keys[i]);
        matches &= now == before || (now && before && json_equal(now, before));
    }
    return matches;
}

static int take_new_base(struct rebase *rebase, const atomic_bool *cancelled, struct error *err)
{
    if (rebase->key)
        return snapshot_branch(rebase->base, rebase->key, rebase->old_base, &rebase->new_base,
                               cancelled, err);
    if (snapshot_project(rebase->base, cancelled, err) < 0)
        return -1;
    rebase->new_base = base_event(rebase->base);
    if (rebase->old_base && matches_old_base(rebase)) {
        cJSON_Delete(rebase->new_base);
        rebase->new_base = NULL;
    }
    return 0;
}

static int run_rebase(void *body, const atomic_bool *cancelled, struct error *err)
{
    struct rebase *rebase = body;
    rebase->base->seen = view_all_files(&rebase->base->view);
    if (take_new_base(rebase, cancelled, err) < 0)
        return -1;
    if (!rebase->new_base)
        return 0;
    const struct list *withheld = &rebase->base->snapshot.withheld;
    struct overlay blocked = pending_changes(rebase, withheld, NULL);
    struct overlay pending = pending_changes(rebase, NULL, withheld);
    struct view now = {.base = tree_retain(rebase->base->snapshot.tree)};
    struct list conflicts = {0};
    struct tree *delta = NULL;
    int result =
        merge_partially(&now, &pending, &rebase->base->store->blobs, &delta, &conflicts, err);
    for (size_t i = 0; i < tree_count(blocked.after); i++)
        list_add(&conflicts, tree_at(blocked.after, i)->path);
    overlay_release(&blocked);
    view_apply(&now, delta);
    struct tree *in_mnt = view_changes_below(&rebase->base->view, MNT_IN_VIEW, false);
    view_apply(&now, in_mnt);
    tree_drop(in_mnt);
    rebase->changes = tree_retain(now.changes);
    if (result == 0)
        result = describe_folder(rebase, &now, err);
    prompt_add_withheld(&rebase->note, withheld);
    if (result == 0 && conflicts.count)
        result = save_conflicts(rebase, &conflicts, err);
    overlay_release(&pending);
    view_release(&now);
    list_release(&conflicts);
    tree_drop(delta);
    return result;
}

void rebase_record_move_to_branch(struct job *job, bool is_required)
{
    cJSON *event = cJSON_CreateObject();
    json_set_bool(event, "branch", true);
    json_set_bool(event, "required", is_required);
    job_record(job, EVENT_REBASE, event);
}

/* A new base drops the notes, but the model must still learn what an earlier move changed. */
static void aim_at_branch(struct rebase *rebase, const struct job *job)
{
    const struct list *notes = &job->state.notes;
    rebase->key = xstrdup(job->request->key);
    rebase->applied = tree_retain(job->state.published_changes);
    rebase->old_base = cJSON_Duplicate(job->state.base, true);
    for (size_t i = 0; i < notes->count; i++)
        if (starts_with(notes->items[i], BRANCH_NOTE))
            buf_printf(&rebase->note, "%s\n", notes->items[i]);
}

static void aim_at_folder(struct rebase *rebase, const struct job *job)
{
    rebase->applied = tree_from_json(json_get(job->state.rebase, "applied"));
    if (json_bool(job->state.rebase, "if_changed", false) && !rebase->applied)
        rebase->old_base = cJSON_Duplicate(job->state.base, true);
    spec_move_to(&rebase->base->spec, job->state.rebase);
    free(rebase->base->include);
    rebase->base->include = base_include_rules(&job->agent, &rebase->base->spec);
}

void rebase_start(struct job *job)
{
    struct rebase *rebase = NEW(struct rebase);
    rebase->base = prepare_new_base_work(job);
    if (json_bool(job->state.rebase, "branch", false))
        aim_at_branch(rebase, job);
    else
        aim_at_folder(rebase, job);
    job_await(job, actor_work(&job->actor, LANE_SLOW, &rebase_topic, rebase, run_rebase));
}

/* What the user has applied is in the new base, but is still the model's code. This returns, for
 * each path that the job has ever changed, what was there before. */
static cJSON *files_before_job(const struct job_state *state)
{
    struct tree *earlier = tree_from_json(json_get(state->base, "before_job"));
    struct tree_builder all = {0};
    for (size_t i = 0; i < tree_count(earlier); i++)
        tree_add(&all, tree_at(earlier, i)->path, tree_at(earlier, i));
    for (size_t round = 0; round <= state->round_count; round++) {
        const struct tree *changes =
            round < state->round_count ? state->rounds[round] : state->view.changes;
        for (size_t i = 0; i < tree_count(changes); i++) {
            const char *path = tree_at(changes, i)->path;
            if (!tree_find(earlier, path))
                tree_add(&all, path, tree_find(state->view.base, path));
        }
    }
    struct tree *files = tree_build(&all);
    cJSON *list = files ? tree_to_json(files) : NULL;
    tree_drop(files);
    tree_drop(earlier);
    return list;
}

/* Returns true if the job's sandboxes may have a file that the new base keeps from it. A base's
 * "hide" has the agent's patterns, and then one for each withheld file. */
static bool denies_more(const struct job_state *state, const struct base_work *next)
{
    const struct list *withheld = &next->snapshot.withheld;
    const char *old = json_string(state->base, "hide", "");
    const char *dropped = starts_with(old, next->hide) ? old + strlen(next->hide) : NULL;
    bool denies = !dropped || *dropped == '!' || strstr(dropped, "\n!");
    for (size_t i = 0; !denies && i < withheld->count; i++)
        denies = entry_exists(tree_find(state->view.base, withheld->items[i]));
    return denies;
}

static void record_rebase(struct job *job, struct rebase *rebase)
{
    cJSON *base = cJSON_Duplicate(rebase->new_base, true), *changes = cJSON_CreateObject();
    /* A model that has finished is not asked again about a push that merges cleanly. */
    bool can_wait = rebase->key && !rebase->saved;
    cJSON *place = json_set(base, "moved_to", cJSON_Duplicate(job->state.rebase, true));
    cJSON_DeleteItemFromObjectCaseSensitive(place, "applied");
    json_set(base, "before_job", files_before_job(&job->state));
    if (denies_more(&job->state, rebase->base))
        json_set_bool(base, "denies_more", true);
    tree_set(&job->state.view.base, tree_retain(rebase->base->snapshot.tree));
    job_record(job, EVENT_BASE, base);
    json_set(changes, "changes", tree_to_json(rebase->changes));
    json_set(changes, "unseen", tree_to_json(rebase->stale_reads));
    if (can_wait)
        json_set_string(changes, "note", rebase->note.data);
    job_record(job, EVENT_CHANGES, changes);
    if (rebase->saved)
        job_record(job, EVENT_SAVED, rebase->saved);
    rebase->saved = NULL;
    if (!can_wait)
        job_record_text(job, EVENT_MESSAGE, rebase->note.data);
}

static void record_unchanged(struct job *job)
{
    cJSON *event = cJSON_CreateObject();
    json_set_bool(event, "unchanged", true);
    job_record(job, EVENT_REBASE, event);
}

static void handle_failure(struct job *job, const struct error *err)
{
    if (json_bool(job->state.rebase, "required", true) || err->kind == ERR_UNAVAILABLE ||
        job_is_ending(job)) {
        job_end_by_error(job, err);
        return;
    }
    char *text = xformat(NOT_PUBLISHED "cannot continue on the branch's tip: %s", err->cause);
    job_record_text(job, EVENT_WARNING, text);
    record_unchanged(job);
    free(text);
}

void rebase_on_done(void *self, struct message *reply)
{
    struct job *job = self;
    if (!job_received(job, reply))
        return;
    if (reply->err)
        handle_failure(job, reply->err);
    else if (!((struct rebase *)reply->body)->new_base)
        record_unchanged(job);
    else if (!job_is_ending(job))
        record_rebase(job, reply->body);
    job_advance(job);
}
