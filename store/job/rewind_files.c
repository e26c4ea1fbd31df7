#include "store/job/rewind_files.h"

#include "overlay/merge.h"

void person_edits_add(struct person_edits *edits, const struct event *event)
{
    if (event->type != EVENT_BASE && event->type != EVENT_CHANGES)
        return;
    cJSON *data = json_parse_text(event->data);
    /* A new base is followed by the job's changes that still apply. */
    if (json_get(data, "moved_to"))
        *PUSH(edits->items, edits->count) = (struct person_edit){event->seq, event->seq + 1};
    else if (json_get(data, "had_person") && json_get(data, "changes"))
        *PUSH(edits->items, edits->count) = (struct person_edit){event->seq, event->seq};
    cJSON_Delete(data);
}

/* Returns the overlay that turns one view into another. Withheld files are left out, since the job
 * may no longer have them. */
static struct overlay overlay_from(const struct view *from, const struct view *to,
                                   const cJSON *base)
{
    struct tree_builder before = {0}, after = {0};
    struct list withheld = {0};
    struct tree *delta = view_difference(from, to);
    json_strings(json_get(base, "withheld"), &withheld);
    for (size_t i = 0; i < tree_count(delta); i++) {
        const struct entry *wanted = tree_at(delta, i), *old = view_find(from, wanted->path);
        if (list_has(&withheld, wanted->path))
            continue;
        tree_add(&after, wanted->path, wanted);
        if (old)
            tree_add(&before, wanted->path, old);
    }
    tree_drop(delta);
    list_release(&withheld);
    return (struct overlay){.before = tree_build(&before), .after = tree_build(&after)};
}

/* `unedited` is the job's view just before the edit, and `edited` its state just after. */
static int make_edit_again(struct rewound_files *files, const struct view *unedited,
                           const struct job_state *edited, struct blobs *blobs, struct error *err)
{
    struct overlay undoing = overlay_from(unedited, &files->view, edited->base);
    struct list conflicts = {0};
    struct tree *delta = NULL;
    int result = merge_partially(&edited->view, &undoing, blobs, &delta, &conflicts, err);
    view_release(&files->view);
    files->view = view_copy(&edited->view);
    view_apply(&files->view, delta);
    for (size_t i = 0; i < conflicts.count; i++)
        list_add_once(&files->conflicts, conflicts.items[i]);
    files->has_edits = true;
    list_release(&conflicts);
    overlay_release(&undoing);
    tree_drop(delta);
    return result;
}

int rewind_files(struct store *store, const char *key, const struct person_edits *edits,
                 struct job_state *state, struct log_cursor *cursor, struct rewound_files *files,
                 struct error *err)
{
    *files = (struct rewound_files){.view = view_copy(&state->view)};
    for (size_t i = 0; i < edits->count; i++) {
        const struct person_edit *edit = &edits->items[i];
        if (edit->first <= cursor->seq)
            continue;
        if (state_catch_up_to(state, cursor, edit->first - 1, store, key, err) < 0)
            return -1;
        struct view unedited = view_copy(&state->view);
        int result = state_catch_up_to(state, cursor, edit->last, store, key, err);
        if (result == 0)
            result = make_edit_again(files, &unedited, state, &store->blobs, err);
        view_release(&unedited);
        if (result < 0)
            return -1;
    }
    return state_catch_up(state, cursor, store, key, err);
}

void rewound_files_release(struct rewound_files *files)
{
    view_release(&files->view);
    list_release(&files->conflicts);
}
