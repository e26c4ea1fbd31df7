/* Decides what each change means for the folder as it is now; the journal then makes it so. */
#include "overlay/apply.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "overlay/journal.h"
#include "overlay/merge.h"

struct plan {
    int root;
    const struct overlay *overlay;
    struct pool *pool;
    struct journal journal;
    struct apply_report *report;
    struct error *err;
};

/* What stands at a path, or in its way. */
struct place {
    struct stat status;
    struct entry file;
    size_t folders_size; /* of the part of the path that exists as folders */
    bool is_folder, blocked, behind_link;
};

static bool deletes(const struct plan *plan, const char *path)
{
    const struct entry *change = tree_find(plan->overlay->after, path);
    return change && !change->mode;
}

static int read_current(struct plan *plan, const struct entry *change, struct place *place)
{
    struct buf content = {0};
    struct entry *file = &place->file;
    int result = file_read_content(plan->root, change->path, file->mode, &content);
    if (result < 0)
        error_fill_errno(plan->err, "cannot read %s", change->path);
    file->hash = hash_of(buf_text(&content), content.size);
    const struct entry *before = tree_find(plan->overlay->before, change->path);
    if (result == 0 && before && !entry_same(file, before) && !entry_same(file, change))
        result = blobs_put_one(&plan->pool->blobs, &content, &file->hash, plan->err);
    buf_release(&content);
    return result;
}

/* Goes down one name at a time, so that no link is followed. */
static int look(struct plan *plan, const struct entry *change, struct place *place)
{
    char *part = xstrdup(change->path), *slash = part;
    int found;
    for (;; *slash++ = '/') {
        if ((slash = strchr(slash, '/')))
            *slash = '\0';
        found = fstatat(plan->root, part, &place->status, AT_SYMLINK_NOFOLLOW);
        if (found < 0 || !slash || !S_ISDIR(place->status.st_mode))
            break;
        place->folders_size = strlen(part);
    }
    int result = 0;
    if (found < 0 && errno != ENOENT) {
        result = error_errno(plan->err, "cannot look at %s", part);
    } else if (found == 0 && slash) {
        place->blocked = !deletes(plan, part);
        place->behind_link = place->blocked && S_ISLNK(place->status.st_mode);
    } else if (found == 0) {
        place->is_folder = S_ISDIR(place->status.st_mode);
        place->file.mode = mode_from_stat(place->status.st_mode);
        place->blocked = !place->is_folder && !place->file.mode;
        result = place->file.mode ? read_current(plan, change, place) : 0;
    }
    free(part);
    return result;
}

static bool will_be_empty(const struct plan *plan, const char *folder)
{
    struct list names = {0};
    int fd = openat(plan->root, folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    bool empty = fd >= 0 && folder_list(fd, &names) == 0;
    close_fd(&fd);
    for (size_t i = 0; empty && i < names.count; i++) {
        char *path = path_join(folder, names.items[i]);
        struct stat status;
        empty = fstatat(plan->root, path, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
                (S_ISDIR(status.st_mode) ? will_be_empty(plan, path) : deletes(plan, path));
        free(path);
    }
    list_release(&names);
    return empty;
}

static int plan_change(struct plan *plan, const struct entry *change)
{
    struct place place = {0};
    struct entry result;
    if (look(plan, change, &place) < 0)
        return -1;
    if (change->mode && place.behind_link)
        return error_set(plan->err, ERR_USAGE,
                         "Nothing was changed. Apply it to a folder where that path is no link.",
                         "%s would be written through a symlink", change->path);
    int outcome =
        merge_change(&plan->pool->blobs, plan->overlay, change, &place.file, &result, plan->err);
    if (outcome < 0)
        return -1;
    if (outcome > 0 || (result.mode && (place.blocked ||
                                        (place.is_folder && !will_be_empty(plan, change->path))))) {
        list_add(&plan->report->conflicts, change->path);
    } else if (entry_same(&result, &place.file)) {
        plan->report->already++;
    } else {
        plan->report->changed++;
        plan->report->merged += !plan->overlay->plain && !entry_same(&result, change);
        result.path = change->path;
        journal_add(&plan->journal, &result, place.folders_size,
                    place.file.mode ? &place.status : NULL);
    }
    return 0;
}

static void make_folders(int root, const struct list *folders)
{
    for (size_t i = 0; i < folders->count; i++) {
        char *inside = xformat("%s/", folders->items[i]);
        int fd = folder_open_parent(root, inside, true);
        close_fd(&fd);
        free(inside);
    }
}

static int run(struct plan *plan, bool check)
{
    struct apply_report *report = plan->report;
    if (journal_recover(plan->root, check, &report->recovered, plan->err) < 0)
        return -1;
    for (size_t i = 0; i < tree_count(plan->overlay->after); i++)
        if (plan_change(plan, &plan->overlay->after->entries[i]) < 0)
            return -1;
    if (report->conflicts.count)
        return merge_conflict_error(&report->conflicts, plan->err);
    if (check)
        return 0;
    if (journal_commit(&plan->journal, plan->root, &plan->pool->blobs, plan->err) < 0)
        return -1;
    make_folders(plan->root, &plan->overlay->folders);
    return 0;
}

int apply_overlay(const char *folder, const struct overlay *overlay, struct pool *pool, bool check,
                  struct apply_report *report, struct error *err)
{
    struct plan plan = {.overlay = overlay, .pool = pool, .report = report, .err = err};
    plan.root = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (plan.root < 0)
        return error_set(err, ERR_USAGE, "Name the project's folder with -C.",
                         "cannot open the project %s: %s", folder, strerror(errno));
    flock(plan.root, LOCK_EX);
    int result = run(&plan, check);
    journal_release(&plan.journal);
    close(plan.root);
    return result;
}
