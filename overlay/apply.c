/* An apply has three parts: round.c finds what has not been applied yet, this file merges that with
 * the folder's current files, and apply_journal.c writes the result. The receipt is prepared before
 * the files are written, and committed while the journal's plan still exists. So after a crash, the
 * next apply can tell whether the receipt is valid. */
#include "overlay/apply.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/credential_files.h"
#include "base/file.h"
#include "base/log.h"
#include "base/path.h"
#include "overlay/merge.h"
#include "overlay/moves.h"
#include "overlay/place.h"
#include "overlay/round.h"

#define LOCK_POLL_MS 10

struct plan {
    struct round round;
    struct journal journal;
    struct map deleted, skipped;       /* sets of paths */
    struct map kept;                   /* files to keep, because their folder cannot be replaced */
    struct tree_builder before, after; /* only for options->planned */
    struct error *err;
};

static bool will_be_empty(const struct plan *plan, const char *folder)
{
    struct list names = {0};
    int root = plan->round.root;
    int fd = openat(root, folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    bool empty = fd >= 0 && folder_list(fd, &names) == 0;
    close_fd(&fd);
    for (size_t i = 0; empty && i < names.count; i++) {
        char *path = path_join(folder, names.items[i]);
        struct stat status;
        empty = fstatat(root, path, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
                (S_ISDIR(status.st_mode) ? will_be_empty(plan, path)
                                         : map_get(&plan->deleted, path) != NULL);
        free(path);
    }
    list_release(&names);
    return empty;
}

/* Checks for a folder at the path, or a file or link where it needs a folder. Returns 0 if a file
 * can be written there, 1 for a conflict, or -1. */
static int check_obstacles(const struct plan *plan, const char *path, const struct place *place)
{
    if (!place->blocker_size)
        return place->exists && !place->file.mode && !will_be_empty(plan, path);
    char *blocker = xmemdup(path, place->blocker_size);
    int outcome = !map_get(&plan->deleted, blocker);
    if (S_ISLNK(place->status.st_mode) && !tree_find(plan->round.work.after, blocker))
        outcome =
            error_set(plan->err, ERR_USAGE,
                      "Nothing was changed. Apply it to a folder where that path is not a link.",
                      "%s would be written through a symlink", path);
    free(blocker);
    return outcome;
}

/* Merges one change with the folder's current file. Returns 0 and sets `result`, 1 for a conflict,
 * or -1. */
static int merge_with_folder(struct plan *plan, const struct entry *change, struct place *place,
                             struct entry *result)
{
    const struct round *round = &plan->round;
    const struct entry *sides[] = {tree_find(round->work.before, change->path), change};
    struct blobs *blobs = &round->pool->blobs;
    /* A credential file that the job has not seen gets no conflict markers. */
    bool markers = round->options->markers && (sides[0] || !credential_path(change->path));
    bool may_merge = sides[0] || markers;
    if (place_read(round->root, change->path, sides, may_merge ? round->pool : NULL, place,
                   plan->err) < 0)
        return -1;
    int outcome = change->mode ? check_obstacles(plan, change->path, place) : 0;
    if (outcome != 0)
        return outcome;
    outcome = merge_change(blobs, &round->work, change, &place->file, result, plan->err);
    if (outcome > 0 && markers) {
        outcome = merge_with_markers(blobs, sides[0], &place->file, change, result, plan->err);
        if (outcome == 0)
            list_add(&round->report->marked, change->path);
    } else if (outcome == 0 && !round->work.plain && !entry_same(result, &place->file) &&
               !entry_same(result, change)) {
        round->report->merged++;
    }
    return outcome;
}

static void note_planned(struct plan *plan, const struct entry *current, const struct entry *result)
{
    if (!plan->round.options->planned)
        return;
    if (current->mode)
        tree_add(&plan->before, result->path, current);
    tree_add(&plan->after, result->path, result);
}

static int plan_change(struct plan *plan, const struct entry *change)
{
    struct apply_report *report = plan->round.report;
    struct place place;
    struct entry result;
    if (!tree_find(plan->round.work.after, change->path)) {
        if (tree_find(plan->round.reverted, change->path))
            list_add(&report->reverted, change->path);
        else
            report->already++;
        return 0;
    }
    if (map_get(&plan->kept, change->path)) {
        map_add(&plan->skipped, change->path);
        return 0;
    }
    int outcome = merge_with_folder(plan, change, &place, &result);
    if (outcome > 0) {
        list_add(&report->conflicts, change->path);
        map_add(&plan->skipped, change->path);
    } else if (outcome == 0 && entry_same(&result, &place.file)) {
        report->already++;
    } else if (outcome == 0) {
        report->changed++;
        result.path = change->path;
        note_planned(plan, &place.file, &result);
        apply_journal_add(&plan->journal, &result, place.folders_size,
                          place.file.mode ? &place.status : NULL);
        if (!result.mode)
            map_add(&plan->deleted, change->path);
    }
    return MIN(outcome, 0);
}

/* Deletions are planned first, because they may free a path for another file. */
static int plan_changes(struct plan *plan)
{
    const struct round *round = &plan->round;
    for (int writes = 0; writes <= 1; writes++)
        for (size_t i = 0; i < tree_count(round->chosen); i++)
            if ((tree_at(round->chosen, i)->mode != 0) == writes &&
                (apply_journal_check_cancelled(round->options->cancelled, plan->err) < 0 ||
                 plan_change(plan, tree_at(round->chosen, i)) < 0))
                return -1;
    list_sort(&round->report->conflicts);
    if (round->report->conflicts.count && !round->options->markers)
        return merge_conflict_error(&round->report->conflicts, plan->err);
    return 0;
}

static bool is_below_skipped(const struct plan *plan, const char *path)
{
    bool found = false;
    for (const char *slash = path; !found && (slash = strchr(slash + 1, '/'));) {
        char *folder = xmemdup(path, (size_t)(slash - path));
        found = map_get(&plan->skipped, folder);
        free(folder);
    }
    return found;
}

static void clear_plan(struct plan *plan)
{
    apply_journal_release(&plan->journal);
    map_release(&plan->deleted, NULL);
    map_release(&plan->skipped, NULL);
    tree_builder_release(&plan->before);
    tree_builder_release(&plan->after);
}

/* If a file cannot replace a folder, nothing in that folder is deleted. That is known only after
 * the deletions are planned, so the plan is then made again without them. */
static int make_plan(struct plan *plan)
{
    struct apply_report *report = plan->round.report, initial = *report;
    if (plan_changes(plan) < 0)
        return -1;
    MAP_EACH(item, &plan->deleted)
        if (is_below_skipped(plan, item->key))
            map_add(&plan->kept, item->key);
    if (!plan->kept.count)
        return 0;
    clear_plan(plan);
    apply_report_release(report);
    *report = initial;
    return plan_changes(plan);
}

static void make_folders(int root, const struct list *folders)
{
    for (size_t i = 0; i < folders->count; i++) {
        char *inside = xformat("%s/", folders->items[i]);
        int fd = folder_open_parent(root, inside, true);
        if (fd < 0)
            log_warn("cannot create the folder %s: %s", folders->items[i], strerror(errno));
        close_fd(&fd);
        free(inside);
    }
}

/* An apply must also work without a state folder, so a failure here only goes into the report. */
static void prepare_receipt(const struct plan *plan)
{
    const struct round *round = &plan->round;
    if (!round->receipt.file || (!round->wanted && !round->receipt.applied.rounds.count))
        return;
    struct receipt next = round_receipt(round, &plan->skipped);
    if (!receipt_same(&next, &round->receipt))
        receipt_prepare(&next, &round->pool->blobs, &round->report->unrecorded);
    receipt_release(&next);
}

static void finish_apply(int root, const char *receipts, bool is_applied)
{
    if (receipts)
        receipts_finish(receipts, is_applied);
    if (is_applied)
        apply_journal_finish(root);
}

static int commit(struct plan *plan)
{
    const struct round *round = &plan->round;
    struct blobs *blobs = &round->pool->blobs;
    moves_keep_permissions(&plan->journal, round->root, &round->work, blobs);
    prepare_receipt(plan);
    int result = apply_journal_commit(&plan->journal, round->root, blobs, round->options->cancelled,
                                      plan->err);
    finish_apply(round->root, round->options->receipts, result == 0);
    if (result == 0)
        make_folders(round->root, &round->overlay->folders);
    return result;
}

/* Opens and locks the folder, and recovers from any interrupted apply. Returns its descriptor, or
 * -1. */
static int open_folder(const char *folder, const struct apply_options *options, bool *recovered,
                       struct error *err)
{
    int root = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC), result = 0;
    if (root < 0)
        return error_set(err, ERR_USAGE, "Name the project's folder with -C.",
                         "cannot open the project %s: %s", folder, strerror(errno));
    while (result == 0 && flock(root, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) {
        poll(NULL, 0, LOCK_POLL_MS);
        result = apply_journal_check_cancelled(options->cancelled, err);
    }
    enum recovery found;
    if (result < 0 || apply_journal_recover(root, options->check, &found, err) < 0) {
        close(root);
        return -1;
    }
    *recovered = found == RECOVERY_UNDONE;
    if (*recovered)
        log_info("rolled back an interrupted apply in %s", folder);
    finish_apply(root, options->receipts, found == RECOVERY_FINISHED);
    return root;
}

int apply_overlay(const char *folder, const struct overlay *overlay, struct memory_blobs *pool,
                  const struct apply_options *options, struct apply_report *report,
                  struct error *err)
{
    int root = open_folder(folder, options, &report->recovered, err);
    if (root < 0)
        return -1;
    struct plan plan = {
        {.root = root, .overlay = overlay, .options = options, .pool = pool, .report = report},
        .err = err};
    int result = round_open(&plan.round, err);
    if (result == 0)
        result = make_plan(&plan);
    if (result == 0 && options->planned)
        *options->planned =
            (struct overlay){.before = tree_build(&plan.before), .after = tree_build(&plan.after)};
    if (result == 0 && !options->check)
        result = commit(&plan);
    round_release(&plan.round);
    clear_plan(&plan);
    map_release(&plan.kept, NULL);
    close(root);
    return result;
}

int apply_find_applied(const char *folder, const struct overlay *overlay, struct memory_blobs *pool,
                       const struct apply_options *options, struct tree **applied,
                       struct error *err)
{
    struct receipt receipt;
    bool recovered;
    int root = open_folder(folder, options, &recovered, err);
    if (root < 0)
        return -1;
    receipt_find(&receipt, options->receipts, overlay, options->job, pool);
    bool receipt_is_newer = receipt.applied.rounds.count > overlay->rounds.count + 1;
    *applied = receipt_is_newer ? NULL : tree_retain(receipt.applied.after);
    receipt_release(&receipt);
    close(root);
    return 0;
}

void apply_report_release(struct apply_report *report)
{
    list_release(&report->conflicts);
    list_release(&report->marked);
    list_release(&report->reverted);
}
