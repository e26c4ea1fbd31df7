#include "overlay/merge.h"

#include "base/path.h"
#include "base/text.h"
#include "overlay/blob_reader.h"
#include "overlay/git/libgit2.h"
#include "overlay/hunks.h"

/* A conflict for which there are no markers: our side may already have part of the change. */
#define MERGE_UNCERTAIN 2

enum { ANCESTOR, OURS, THEIRS, SIDES };

/* Returns 0, 1 if `merged` has conflict markers, or -1. */
static int merge_lines(const struct buf texts[SIDES], struct buf *merged, struct error *err)
{
    git_merge_file_input inputs[SIDES];
    git_merge_file_options options = {
        .version = GIT_MERGE_FILE_OPTIONS_VERSION, .our_label = "yours", .their_label = "job"};
    git_merge_file_result result = {0};
    for (int i = 0; i < SIDES; i++)
        inputs[i] = (git_merge_file_input){.version = GIT_MERGE_FILE_INPUT_VERSION,
                                           .ptr = buf_text(&texts[i]),
                                           .size = texts[i].size};
    libgit2_start();
    if (git_merge_file(&result, &inputs[ANCESTOR], &inputs[OURS], &inputs[THEIRS], &options) < 0)
        return libgit2_error(err, "merge");
    int outcome = !result.automergeable;
    buf_resize(merged, 0);
    buf_add(merged, result.len ? result.ptr : "", result.len);
    git_merge_file_result_free(&result);
    return outcome;
}

static bool same_text(const struct buf *a, const struct buf *b)
{
    return a->size == b->size && !memcmp(buf_text(a), buf_text(b), a->size);
}

/* Returns true if our side already has the change: reverting the change and merging it again
 * reproduces our side. */
static bool is_merged_already(const struct buf texts[SIDES])
{
    struct buf without = {0}, with = {0};
    struct error ignored; /* the same texts have just been merged without an error */
    bool found = hunks_resembles_after(&texts[ANCESTOR], &texts[THEIRS], &texts[OURS]) &&
                 merge_lines((struct buf[]){texts[THEIRS], texts[OURS], texts[ANCESTOR]}, &without,
                             &ignored) == 0 &&
                 merge_lines((struct buf[]){texts[ANCESTOR], without, texts[THEIRS]}, &with,
                             &ignored) == 0 &&
                 same_text(&with, &texts[OURS]);
    buf_release(&without);
    buf_release(&with);
    return found;
}

/* Merges again, without the hunks that our side already has. `outcome` and `merged` come from the
 * plain merge. */
static int merge_absent_hunks(const struct buf texts[SIDES], int outcome, struct buf *merged,
                              struct error *err)
{
    struct buf rebased[SIDES] = {{0}, texts[OURS], texts[THEIRS]}, plain = {0};
    bool merges_cleanly = outcome == 0;
    bool is_certain = hunks_take_present(&texts[ANCESTOR], &texts[THEIRS], &texts[OURS],
                                         merges_cleanly, &rebased[ANCESTOR]);
    if (!same_text(&rebased[ANCESTOR], &texts[ANCESTOR])) {
        plain = *merged;
        *merged = (struct buf){0};
        outcome = merge_lines(rebased, merged, err);
        /* One matching hunk is not enough evidence to overrule a clean merge. */
        if (merges_cleanly && outcome == 0 && !same_text(merged, &plain))
            is_certain &= hunks_resembles_after(&texts[ANCESTOR], &texts[THEIRS], &texts[OURS]);
    }
    buf_release(&rebased[ANCESTOR]);
    buf_release(&plain);
    return outcome == 0 && !is_certain ? MERGE_UNCERTAIN : outcome;
}

/* Merges only what our side lacks. Returns the same as merge_lines, or MERGE_UNCERTAIN. */
static int merge_missing(const struct buf texts[SIDES], struct buf *merged, struct error *err)
{
    int outcome = merge_lines(texts, merged, err);
    if (outcome < 0 || (outcome == 0 && same_text(merged, &texts[OURS])))
        return outcome;
    outcome = merge_absent_hunks(texts, outcome, merged, err);
    if (outcome <= 0 || !is_merged_already(texts))
        return outcome;
    buf_resize(merged, 0);
    buf_add(merged, buf_text(&texts[OURS]), texts[OURS].size);
    return 0;
}

/* An absent ancestor is treated as an empty text. Binary files always conflict. */
static int merge_texts(struct blobs *blobs, const struct entry *sides[SIDES], bool markers,
                       struct entry *result, struct error *err)
{
    struct buf texts[SIDES] = {{0}}, merged = {0};
    int outcome = 0;
    for (int i = 0; outcome == 0 && i < SIDES; i++)
        if (entry_exists(sides[i]) && sides[i]->size > LARGE_BLOB)
            outcome = blobs_is_binary(blobs, &sides[i]->hash, sides[i]->size, err);
    for (int i = 0; outcome == 0 && i < SIDES; i++) {
        if (entry_exists(sides[i]))
            outcome = blobs->get(blobs, &sides[i]->hash, &texts[i], err);
        if (outcome == 0 && text_is_binary(buf_text(&texts[i]), texts[i].size))
            outcome = 1;
    }
    if (outcome == 0) {
        outcome = merge_missing(texts, &merged, err);
        if (outcome == 1 && markers)
            outcome = 0;
    }
    if (outcome > 0 || merged.size > LIMIT_FILE)
        outcome = 1;
    if (outcome == 0) {
        result->size = (uint32_t)merged.size;
        outcome = blobs_put_one(blobs, &merged, &result->hash, err);
    }
    buf_release(&merged);
    for (int i = 0; i < SIDES; i++)
        buf_release(&texts[i]);
    return outcome;
}

static int set_result(struct entry *result, const struct entry *entry)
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
        return set_result(result, ours);
    if (entry_same(ancestor, ours))
        return set_result(result, theirs);
    if (!is_file(ancestor) || !is_file(ours) || !is_file(theirs))
        return 1;
    bool ours_untouched = hash_equal(&ancestor->hash, &ours->hash);
    set_result(result, ours_untouched ? theirs : ours);
    result->mode = ours->mode == ancestor->mode ? theirs->mode : ours->mode;
    if (ours_untouched || hash_equal(&ancestor->hash, &theirs->hash) ||
        hash_equal(&ours->hash, &theirs->hash))
        return 0;
    return merge_texts(blobs, (const struct entry *[]){ancestor, ours, theirs}, false, result, err);
}

int merge_with_markers(struct blobs *blobs, const struct entry *ancestor, const struct entry *ours,
                       const struct entry *theirs, struct entry *result, struct error *err)
{
    if (!is_file(ours) || !is_file(theirs) || (entry_exists(ancestor) && !is_file(ancestor)))
        return 1;
    set_result(result, ours);
    if (!entry_exists(ancestor) || ours->mode == ancestor->mode)
        result->mode = theirs->mode;
    return merge_texts(blobs, (const struct entry *[]){ancestor, ours, theirs}, true, result, err);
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
               "Nothing was changed. `reins overlay apply --markers` writes the conflicts into the "
               "files, for you to resolve.",
               "conflict in %s", buf_text(&names));
    buf_release(&names);
    return -1;
}

/* Finds the paths where one side has a file and the other a folder, which merging file by file does
 * not notice. */
static void find_clashes(const struct view *view, const struct tree *delta, struct list *conflicts)
{
    struct tree_builder builder = {0};
    for (size_t i = 0; i < tree_count(delta); i++)
        if (!tree_at(delta, i)->mode)
            tree_add(&builder, tree_at(delta, i)->path, NULL);
    struct tree *deletions = tree_build(&builder);
    struct view cleared = view_copy(view);
    view_apply(&cleared, deletions);
    for (size_t i = 0; i < tree_count(delta); i++) {
        const char *path = tree_at(delta, i)->path;
        if (tree_at(delta, i)->mode &&
            (view_find_above(&cleared, path) || view_has_folder(&cleared, path)))
            list_add(conflicts, path);
    }
    view_release(&cleared);
    tree_drop(deletions);
}

int merge_partially(const struct view *view, const struct overlay *overlay, struct blobs *blobs,
                    struct tree **delta, struct list *conflicts, struct error *err)
{
    struct tree_builder builder = {0};
    int outcome = 0;
    for (size_t i = 0; outcome >= 0 && i < tree_count(overlay->after); i++) {
        const struct entry *change = tree_at(overlay->after, i);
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
    /* Remove the clashes from the delta. They are listed in the same order as its entries. */
    for (size_t i = 0; i < tree_count(*delta); i++) {
        const struct entry *entry = tree_at(*delta, i);
        if (clash < conflicts->count && streq(conflicts->items[clash], entry->path))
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
    int outcome = merge_partially(view, overlay, blobs, &delta, &conflicts, err);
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
    /* The project itself is not available, so the base is built from the old versions that the
     * overlays contain. */
    struct tree_builder known = {0};
    for (size_t i = 0; i < tree_count(sum->before); i++)
        tree_add(&known, tree_at(sum->before, i)->path, tree_at(sum->before, i));
    for (size_t i = 0; i < tree_count(next->before); i++)
        if (!tree_find(sum->after, tree_at(next->before, i)->path))
            tree_add(&known, tree_at(next->before, i)->path, tree_at(next->before, i));
    struct view view = {tree_build(&known), tree_retain(sum->after)};
    int result = merge_into_view(&view, next, blobs, err);
    if (result == 0) {
        overlay_release(sum);
        *sum = overlay_of_view(&view, NULL);
    }
    view_release(&view);
    return result;
}
