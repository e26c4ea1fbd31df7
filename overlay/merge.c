#include "overlay/merge.h"

#include "base/path.h"
#include "base/text.h"
#include "overlay/libgit.h"

static int merge_texts(struct blobs *blobs, const struct entry *sides[3], struct entry *result,
                       struct error *err)
{
    struct buf texts[3] = {{0}};
    git_merge_file_input inputs[3];
    git_merge_file_result merged = {0};
    int outcome = 0;
    for (int i = 0; outcome == 0 && i < 3; i++) {
        outcome = blobs->get(blobs, &sides[i]->hash, &texts[i], err);
        inputs[i] = (git_merge_file_input){.version = GIT_MERGE_FILE_INPUT_VERSION,
                                           .ptr = buf_text(&texts[i]),
                                           .size = texts[i].size};
        if (outcome == 0 && text_is_binary(texts[i].data, texts[i].size))
            outcome = 1;
    }
    libgit_start();
    if (outcome == 0 && git_merge_file(&merged, &inputs[0], &inputs[1], &inputs[2], NULL) < 0)
        outcome = libgit_error(err, "merge");
    if (outcome == 0 && (!merged.automergeable || merged.len > LIMIT_FILE))
        outcome = 1;
    if (outcome == 0) {
        result->size = (uint32_t)merged.len;
        outcome =
            blobs_put_one(blobs, &(struct buf){.data = (char *)merged.ptr, .size = merged.len},
                          &result->hash, err);
    }
    git_merge_file_result_free(&merged);
    for (int i = 0; i < 3; i++)
        buf_release(&texts[i]);
    return outcome;
}

static int take(struct entry *result, const struct entry *entry)
{
    *result = entry ? *entry : (struct entry){0};
    return 0;
}

static bool is_file(const struct entry *entry)
{
    return entry_exists(entry) && entry->mode != MODE_LINK;
}

int merge_entry(struct blobs *blobs, const struct entry *ancestor, const struct entry *ours,
                const struct entry *theirs, struct entry *result, struct error *err)
{
    if (entry_same(ours, theirs) || entry_same(ancestor, theirs))
        return take(result, ours);
    if (entry_same(ancestor, ours))
        return take(result, theirs);
    if (!is_file(ancestor) || !is_file(ours) || !is_file(theirs))
        return 1;
    bool ours_untouched = hash_equal(&ancestor->hash, &ours->hash);
    take(result, ours_untouched ? theirs : ours);
    result->mode = ours->mode == ancestor->mode ? theirs->mode : ours->mode;
    if (ours_untouched || hash_equal(&ancestor->hash, &theirs->hash) ||
        hash_equal(&ours->hash, &theirs->hash))
        return 0;
    return merge_texts(blobs, (const struct entry *[]){ancestor, ours, theirs}, result, err);
}

int merge_change(struct blobs *blobs, const struct overlay *overlay, const struct entry *change,
                 const struct entry *current, struct entry *result, struct error *err)
{
    if (!overlay->plain)
        return merge_entry(blobs, tree_find(overlay->before, change->path), current, change, result,
                           err);
    *result = *change;
    if (overlay->keeps_modes && is_file(current) && is_file(change))
        result->mode = current->mode;
    return 0;
}

int merge_conflict_error(const struct list *paths, struct error *err)
{
    struct buf names = {0};
    size_t named = 0;
    for (; named < paths->count && names.size < 1000; named++) {
        buf_puts(&names, named ? ", " : "");
        path_quote(&names, "", paths->items[named]);
    }
    if (named < paths->count)
        buf_printf(&names, " and %zu more", paths->count - named);
    error_fill(err, ERR_CONFLICT,
               "Nothing was changed. Run the job again on the project as it is now, or take the "
               "patch from `reins overlay diff` and merge it by hand.",
               "conflict in %s", buf_text(&names));
    buf_release(&names);
    return -1;
}

/* Each side may be sound alone while one has a file where the other has a folder. */
static void find_clashes(const struct view *view, const struct tree *delta, struct list *conflicts)
{
    struct tree_builder builder = {0};
    for (size_t i = 0; i < tree_count(delta); i++)
        if (!delta->entries[i].mode)
            tree_add(&builder, delta->entries[i].path, NULL);
    struct tree *deletions = tree_build(&builder);
    struct view cleared = view_copy(view);
    view_apply(&cleared, deletions);
    for (size_t i = 0; i < tree_count(delta); i++) {
        const char *path = delta->entries[i].path;
        if (delta->entries[i].mode &&
            (view_find_above(&cleared, path) || view_has_folder(&cleared, path)))
            list_add(conflicts, path);
    }
    view_release(&cleared);
    tree_drop(deletions);
}

int merge_what_fits(const struct view *view, const struct overlay *overlay, struct blobs *blobs,
                    struct tree **delta, struct list *conflicts, struct error *err)
{
    struct tree_builder builder = {0};
    int outcome = 0;
    for (size_t i = 0; outcome >= 0 && i < tree_count(overlay->after); i++) {
        const struct entry *change = &overlay->after->entries[i];
        struct entry merged;
        outcome = merge_change(blobs, overlay, change, view_find(view, change->path), &merged, err);
        if (outcome == 0)
            tree_add(&builder, change->path, &merged);
        else
            list_add(conflicts, change->path);
    }
    size_t clash = conflicts->count;
    *delta = tree_build(&builder);
    find_clashes(view, *delta, conflicts);
    /* The clashes are in the delta's own order. */
    for (size_t i = 0; i < tree_count(*delta); i++) {
        const struct entry *entry = &(*delta)->entries[i];
        if (clash < conflicts->count && same(conflicts->items[clash], entry->path))
            clash++;
        else
            tree_add(&builder, entry->path, entry);
    }
    tree_set(delta, tree_build(&builder));
    return outcome < 0 ? -1 : 0;
}

int merge_into_view(struct view *view, const struct overlay *overlay, struct blobs *blobs,
                    struct error *err)
{
    struct list conflicts = {0};
    struct tree *delta;
    int outcome = merge_what_fits(view, overlay, blobs, &delta, &conflicts, err);
    if (outcome >= 0 && conflicts.count)
        outcome = merge_conflict_error(&conflicts, err);
    if (outcome >= 0)
        view_apply(view, delta);
    tree_drop(delta);
    list_release(&conflicts);
    return outcome < 0 ? -1 : 0;
}

int merge_overlays(struct overlay *sum, const struct overlay *next, struct blobs *blobs,
                   struct error *err)
{
    /* All that is known of the project is what the overlays say was there before them. */
    struct tree_builder known = {0};
    for (size_t i = 0; i < tree_count(sum->before); i++)
        tree_add(&known, sum->before->entries[i].path, &sum->before->entries[i]);
    for (size_t i = 0; i < tree_count(next->before); i++)
        if (!tree_find(sum->after, next->before->entries[i].path))
            tree_add(&known, next->before->entries[i].path, &next->before->entries[i]);
    struct view view = {tree_build(&known), tree_retain(sum->after)};
    int result = merge_into_view(&view, next, blobs, err);
    if (result == 0) {
        overlay_release(sum);
        *sum = overlay_of_view(&view, NULL);
    }
    view_release(&view);
    return result;
}
