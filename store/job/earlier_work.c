/* Reverts the job's work from its current base, newest first. What can be reverted is the job's
 * work; what the user has already reverted is no longer there. */
#include "store/job/earlier_work.h"

#include "overlay/merge.h"

struct revert_work {
    struct memory_blobs *pool;
    struct view files; /* the current base, without the work reverted so far */
    struct tree_builder before, after, undone;
    struct error *err;
};

static void add_change(struct revert_work *u, const char *path, const struct entry *before,
                       const struct entry *after)
{
    if (entry_same(before, after))
        return;
    if (entry_exists(before))
        tree_add(&u->before, path, before);
    tree_add(&u->after, path, after);
    tree_add(&u->undone, path, before);
}

/* If reverting conflicts, only the record of the last apply tells whether the user edited the job's
 * version or never had it. */
static int undo_change(struct revert_work *u, const struct tree *base, const struct entry *change,
                       bool was_applied)
{
    const struct entry *old = tree_find(base, change->path);
    const struct entry *now = view_find(&u->files, change->path);
    struct entry without;
    if (overlay_reserves(change->path))
        return 0;
    int outcome = merge_entry(&u->pool->blobs, change, now, old, &without, u->err);
    if (outcome == 0)
        add_change(u, change->path, &without, now);
    else if (outcome > 0 && was_applied && now)
        add_change(u, change->path, old, change);
    return MIN(outcome, 0);
}

static int undo_base(struct revert_work *u, const struct earlier_base *earlier,
                     struct overlay *overlay)
{
    struct tree *base = NULL;
    int result = tree_load(u->pool->fallback, &earlier->tree, &base, u->err);
    for (size_t i = 0; result == 0 && i < tree_count(earlier->applied); i++)
        result = undo_change(u, base, tree_at(earlier->applied, i), true);
    for (size_t i = 0; result == 0 && i < tree_count(earlier->changes); i++)
        if (!tree_find(earlier->applied, tree_at(earlier->changes, i)->path))
            result = undo_change(u, base, tree_at(earlier->changes, i), false);
    struct tree *undone = tree_build(&u->undone);
    view_apply(&u->files, undone);
    tree_set(&overlay->before, tree_build(&u->before));
    tree_set(&overlay->after, tree_build(&u->after));
    tree_drop(undone);
    tree_drop(base);
    return result;
}

int earlier_work_overlay(const struct job_state *state, size_t number, struct memory_blobs *pool,
                         struct overlay *overlay, struct error *err)
{
    struct revert_work u = {
        .pool = pool, .files = {.base = tree_retain(state->view.base)}, .err = err};
    size_t count = state->earlier_base_count;
    int result = 0;
    *overlay = (struct overlay){.prefix = xstrdup(json_string(state->base, "prefix", NULL)),
                                .notes = cJSON_CreateObject()};
    json_set_number(overlay->notes, "count", (double)count);
    if (number <= count)
        json_set_string(overlay->notes, "base_commit", state->earlier_bases[number - 1].commit);
    for (size_t i = count; result == 0 && i >= number; i--)
        result = undo_base(&u, &state->earlier_bases[i - 1], overlay);
    view_release(&u.files);
    return result;
}
