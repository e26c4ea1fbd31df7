#include "overlay/round.h"

#include "overlay/merge.h"
#include "overlay/place.h"

static void add_all(struct tree_builder *builder, const struct tree *tree)
{
    for (size_t i = 0; i < tree_count(tree); i++)
        tree_add(builder, tree_at(tree, i)->path, tree_at(tree, i));
}

/* Returns how many rounds newer the overlay is than the receipt. It is negative if the overlay is
 * older. */
static long rounds_ahead(const struct round *round)
{
    return (long)round->overlay->rounds.count + 1 - (long)round->receipt.applied.rounds.count;
}

/* Finds what counts as applied. When reversing, that is what the receipt records, or the overlay
 * itself where there is no record. */
static void find_applied(struct round *round)
{
    const struct overlay *overlay = round->overlay, *recorded = &round->receipt.applied;
    bool reverses = round->options->reverse;
    struct tree_builder builder = {0};
    add_all(&builder, recorded->before);
    add_all(&builder, overlay->before);
    round->applied.base = tree_build(&builder);
    if (reverses)
        add_all(&builder, overlay->after);
    if (!reverses || rounds_ahead(round) >= 0)
        add_all(&builder, recorded->after);
    round->applied.changes = tree_build(&builder);
}

/* A path that was applied, but that the overlay no longer changes, goes back to its base
 * version. */
static void find_wanted(struct round *round)
{
    const struct view *applied = &round->applied;
    struct tree_builder builder = {0};
    for (size_t i = 0; i < tree_count(applied->changes); i++) {
        const char *path = tree_at(applied->changes, i)->path;
        tree_add(&builder, path, tree_find(applied->base, path));
    }
    if (!round->options->reverse)
        add_all(&builder, round->overlay->after);
    round->wanted = tree_build(&builder);
}

/* Returns 1 if the file already has the change from `old` to `new`, 0 if it does not, or -1. */
static int has_change(const struct round *round, const char *path, const struct entry *old,
                      const struct entry *new, struct error *err)
{
    struct blobs *blobs = &round->pool->blobs;
    struct place place;
    struct entry result;
    if (place_read(round->root, path, (const struct entry *[]){old, new}, round->pool, &place,
                   err) < 0)
        return -1;
    int outcome = merge_entry(blobs, old, &place.file, new, &result, err);
    if (outcome < 0)
        return -1;
    return outcome == 0 && entry_same(&result, &place.file);
}

/* Returns 1, 0 or -1. With `again`, a change counts as reverted even if only a part of it is
 * gone. */
static int is_reverted(const struct round *round, const struct entry *change, struct error *err)
{
    const struct entry *base = tree_find(round->applied.base, change->path);
    if (!round->options->again)
        return has_change(round, change->path, change, base, err);
    int found = has_change(round, change->path, base, change, err);
    return found < 0 ? -1 : !found;
}

static int find_reverted(struct round *round, struct error *err)
{
    struct tree_builder builder = {0};
    int found = 0;
    for (size_t i = 0; found >= 0 && i < tree_count(round->applied.changes); i++) {
        const struct entry *change = tree_at(round->applied.changes, i);
        bool is_skipped = round->options->again && !tree_find(round->chosen, change->path);
        found = is_skipped ? 0 : is_reverted(round, change, err);
        if (found > 0)
            tree_add(&builder, change->path, NULL);
    }
    round->reverted = tree_build(&builder);
    return found < 0 ? -1 : 0;
}

/* Returns true if the user undid the whole apply, rather than reverting single files. `git checkout
 * .` and `git stash` leave added files in place, so those may remain. For a new round, added files
 * plus one reverted file are not enough evidence. */
static bool is_undone(const struct round *round)
{
    size_t edited = 0, added_left = 0;
    bool has_new_revert = false;
    for (size_t i = 0; i < tree_count(round->applied.changes); i++) {
        const char *path = tree_at(round->applied.changes, i)->path;
        bool in_base = tree_find(round->applied.base, path);
        if (tree_find(round->reverted, path)) {
            edited += in_base;
            has_new_revert |= !tree_find(round->receipt.reverted, path);
        } else if (in_base) {
            return false;
        } else {
            added_left++;
        }
    }
    if (!added_left)
        return has_new_revert;
    return has_new_revert && edited > (rounds_ahead(round) > 0 ? 1 : 0);
}

/* If the user names only reverted paths that have no new changes, they must want those applied
 * again. */
static bool asks_for_reverted(const struct round *round)
{
    bool asks = round->options->paths && round->options->paths->words.count;
    for (size_t i = 0; asks && i < tree_count(round->chosen); i++) {
        const struct entry *wanted = tree_at(round->chosen, i);
        asks = tree_find(round->reverted, wanted->path) &&
               entry_same(wanted, view_find(&round->applied, wanted->path));
    }
    return asks;
}

/* Returns the entries of `tree` whose path is in `other`, or with `is_in` false, those whose path
 * is not. */
static struct tree *filter(const struct tree *tree, const struct tree *other, bool is_in)
{
    struct tree_builder builder = {0};
    for (size_t i = 0; i < tree_count(tree); i++)
        if ((tree_find(other, tree_at(tree, i)->path) != NULL) == is_in)
            tree_add(&builder, tree_at(tree, i)->path, tree_at(tree, i));
    return tree_build(&builder);
}

/* The overlay is older than what was applied, so only paths that were never applied remain to be
 * done. */
static void keep_later_round(struct round *round)
{
    round->report->is_superseded = true;
    tree_set(&round->chosen, round->receipt.is_partial
                                 ? filter(round->chosen, round->applied.changes, false)
                                 : NULL);
}

static int handle_reverts(struct round *round, struct error *err)
{
    if (find_reverted(round, err) < 0)
        return -1;
    if (round->options->again || is_undone(round)) {
        round->report->starts_over = true;
        tree_set(&round->applied.changes, filter(round->applied.changes, round->reverted, false));
        tree_set(&round->reverted, NULL);
    } else if (asks_for_reverted(round)) {
        tree_set(&round->applied.changes, filter(round->applied.changes, round->chosen, false));
    } else if (rounds_ahead(round) < 0 && round->applied.changes) {
        keep_later_round(round);
    }
    return 0;
}

static void find_work(struct round *round)
{
    struct tree_builder before = {0}, after = {0};
    for (size_t i = 0; i < tree_count(round->wanted); i++) {
        const struct entry *wanted = tree_at(round->wanted, i);
        const struct entry *old = view_find(&round->applied, wanted->path);
        if (entry_same(old, wanted))
            continue;
        tree_add(&after, wanted->path, wanted);
        if (old)
            tree_add(&before, old->path, old);
    }
    round->work = (struct overlay){.before = tree_build(&before),
                                   .after = tree_build(&after),
                                   .plain = round->overlay->plain,
                                   .keeps_modes = round->overlay->keeps_modes};
}

int round_open(struct round *round, struct error *err)
{
    const struct apply_options *options = round->options;
    if (options->receipts && !round->overlay->plain)
        receipt_find(&round->receipt, options->receipts, round->overlay, options->job, round->pool);
    find_applied(round);
    find_wanted(round);
    round->chosen = tree_retain(round->wanted);
    if ((options->paths &&
         pathspec_select(options->paths, round->wanted, &round->chosen, err) < 0) ||
        (!options->reverse && handle_reverts(round, err) < 0))
        return -1;
    find_work(round);
    return 0;
}

static struct tree *still_reverted(const struct round *round)
{
    struct tree_builder builder = {0};
    struct tree *not_chosen = filter(round->receipt.reverted, round->chosen, false);
    struct tree *untouched = filter(round->reverted, round->work.after, false);
    add_all(&builder, not_chosen);
    add_all(&builder, untouched);
    tree_drop(not_chosen);
    tree_drop(untouched);
    return tree_build(&builder);
}

struct receipt round_receipt(const struct round *round, const struct map *skipped)
{
    const struct receipt *old = &round->receipt;
    struct receipt new = {.reverted = still_reverted(round),
                          .job = xstrdup(old->job ? old->job : round->options->job),
                          .file = xstrdup(old->file)};
    struct tree_builder builder = {0};
    for (size_t i = 0; i < tree_count(round->work.after); i++) {
        const struct entry *change = tree_at(round->work.after, i);
        if (tree_find(round->chosen, change->path) && !map_get(skipped, change->path))
            tree_add(&builder, change->path, change);
        else
            new.is_partial = true;
    }
    struct tree *written = tree_build(&builder);
    struct view applied = view_copy(&round->applied);
    view_apply(&applied, written);
    /* An earlier change may be the same as this overlay's base, and is then no change any more. */
    tree_set(&applied.changes, view_difference(&(struct view){.base = applied.base}, &applied));
    new.applied = overlay_of_view(&applied, NULL);
    if (round->report->is_superseded) {
        new.is_partial = old->is_partial;
        list_extend(&new.applied.rounds, &old->applied.rounds);
    } else {
        new.applied.rounds = overlay_history(round->overlay);
    }
    view_release(&applied);
    tree_drop(written);
    return new;
}

void round_release(struct round *round)
{
    receipt_release(&round->receipt);
    view_release(&round->applied);
    tree_drop(round->wanted);
    tree_drop(round->chosen);
    tree_drop(round->reverted);
    overlay_release(&round->work);
}
