#include "overlay/apply_journal.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/path.h"
#include "overlay/blob_reader.h"
#include "overlay/overlay.h"
#include "overlay/place.h"

#define PLAN "plan.json"

/* The names of a step's old and new file in the stage. */
struct stage_names {
    char old[32], new[32];
};

static struct stage_names staged_names(size_t index)
{
    struct stage_names names;
    snprintf(names.old, sizeof names.old, "old-%zu", index);
    snprintf(names.new, sizeof names.new, "new-%zu", index);
    return names;
}

static bool exists(int folder, const char *name)
{
    struct stat status;
    return fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0;
}

void apply_journal_add(struct journal *journal, const struct entry *entry, size_t folders_size,
                       const struct stat *old)
{
    struct step step = {.entry = *entry, .folders_size = folders_size};
    step.entry.path = xstrdup(entry->path);
    if (old && S_ISREG(old->st_mode)) {
        step.old_mode = old->st_mode;
        step.owner = old->st_uid;
        step.group = old->st_gid;
    }
    *PUSH(journal->steps, journal->count) = step;
}

void apply_journal_release(struct journal *journal)
{
    for (size_t i = 0; i < journal->count; i++) {
        free((char *)journal->steps[i].entry.path);
        free(journal->steps[i].private_folders);
    }
    free(journal->steps);
    *journal = (struct journal){0};
}

static int keep_permissions(int stage, const char *name, const struct step *step)
{
    bool is_executable = step->entry.mode == MODE_EXEC;
    mode_t mode = step->old_mode & 0777;
    if (is_executable != !!(mode & 0100))
        mode = is_executable ? mode | 0100 | (mode & 0044) >> 2 : mode & 0666;
    /* Other errors are expected: only root can change a file's owner, and some file systems have no
     * owners. */
    if (fchownat(stage, name, step->owner, step->group, 0) < 0 && errno == EDQUOT)
        return -1;
    return fchmodat(stage, name, mode, 0) < 0 && errno != EPERM ? -1 : 0;
}

static int stage_file(int stage, const char *name, const struct step *step, struct blobs *blobs,
                      struct error *err)
{
    const struct entry *entry = &step->entry;
    if (blobs_create_file(blobs, entry, stage, name, entry->mode == MODE_EXEC ? 0777 : 0666, err) <
        0)
        return -1;
    if (entry->mode != MODE_LINK && step->old_mode && keep_permissions(stage, name, step) < 0)
        return error_errno(err, "cannot write %s", entry->path);
    return 0;
}

static int stage_plan(const struct journal *journal, int stage)
{
    cJSON *plan = cJSON_CreateArray();
    for (size_t i = 0; i < journal->count; i++) {
        const struct step *step = &journal->steps[i];
        cJSON *item = json_push(plan);
        json_set_path(item, step->entry.path);
        json_set_number(item, "mode", step->entry.mode);
        json_set_string(item, "hash", hash_hex(&step->entry.hash).text);
        json_set_number(item, "folders", (double)step->folders_size);
    }
    char *text = json_text(plan);
    bool staged = file_create_at(stage, "draft", 0600, text, strlen(text)) == 0 &&
                  syncfs(stage) == 0 && renameat(stage, "draft", stage, PLAN) == 0 &&
                  fsync(stage) == 0;
    free(text);
    cJSON_Delete(plan);
    return staged ? 0 : -1;
}

int apply_journal_check_cancelled(const atomic_bool *cancelled, struct error *err)
{
    if (cancelled && *cancelled)
        return error_set(err, ERR_CANCELLED, "Nothing was changed.", "the apply was interrupted");
    return 0;
}

static int stage_all(const struct journal *journal, int stage, struct blobs *blobs,
                     const atomic_bool *cancelled, struct error *err)
{
    int result = 0;
    for (size_t i = 0; result == 0 && i < journal->count; i++) {
        const struct step *step = &journal->steps[i];
        if (!step->entry.mode)
            continue;
        result = apply_journal_check_cancelled(cancelled, err);
        if (result == 0)
            result = stage_file(stage, staged_names(i).new, step, blobs, err);
    }
    if (result == 0 && stage_plan(journal, stage) < 0)
        return error_errno(err, "cannot write the plan in " OVERLAY_STAGE);
    return result < 0 ? -1 : apply_journal_check_cancelled(cancelled, err);
}

/* Some file systems have no permissions, so a failure does not stop the apply. */
static void restrict_folders(int root, const struct step *step)
{
    for (size_t i = 0; i < step->private_count; i++) {
        char *path = xmemdup(step->entry.path, step->private_folders[i].path_size);
        struct stat status;
        if (fstatat(root, path, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISDIR(status.st_mode) &&
            fchmodat(root, path, status.st_mode & (step->private_folders[i].mode | 07000), 0) < 0)
            log_warn("cannot restrict the permissions of %s: %s", path, strerror(errno));
        free(path);
    }
}

static int run_step(int root, int stage, const struct step *step, size_t index)
{
    struct stage_names names = staged_names(index);
    const char *name = path_name(step->entry.path);
    int parent = folder_open_parent(root, step->entry.path, true), result = parent < 0 ? -1 : 0;
    restrict_folders(root, step);
    if (result == 0 && exists(parent, name))
        result = renameat(parent, name, stage, names.old);
    if (result == 0 && step->entry.mode)
        result = renameat(stage, names.new, parent, name);
    close_fd(&parent);
    return result;
}

/* Removes the empty folders above `path`, except those within its first `keep` bytes. */
static void remove_empty_parents(int root, const char *path, size_t keep)
{
    char *folder = xstrdup(path);
    for (char *slash; (slash = strrchr(folder, '/')) && (size_t)(slash - folder) > keep;) {
        *slash = '\0';
        int parent = folder_open_parent(root, folder, false);
        bool is_kept =
            parent >= 0 && unlinkat(parent, path_name(folder), AT_REMOVEDIR) < 0 && errno != ENOENT;
        close_fd(&parent);
        if (is_kept)
            break;
    }
    free(folder);
}

static bool has_content(int parent, const struct entry *entry)
{
    struct entry file = {.mode = entry->mode};
    struct error err;
    return place_hash_file(parent, path_name(entry->path), &file, &err) == 0 &&
           hash_equal(&file.hash, &entry->hash);
}

/* If someone has changed the file since the crash, it stays, and the old file is restored beside
 * it. */
static int undo_step(int root, int stage, const struct step *step, size_t index)
{
    struct stage_names names = staged_names(index);
    const char *path = step->entry.path, *name = path_name(path);
    bool has_old = exists(stage, names.old);
    int parent = folder_open_parent(root, path, has_old), result = parent < 0 && has_old ? -1 : 0;
    if (parent >= 0 && step->entry.mode && !exists(stage, names.new) &&
        has_content(parent, &step->entry))
        result = renameat(parent, name, stage, names.new);
    if (result == 0 && has_old) {
        char *backup = xformat("%.230s.before-reins", name);
        result = renameat(stage, names.old, parent, exists(parent, name) ? backup : name);
        free(backup);
    }
    close_fd(&parent);
    remove_empty_parents(root, path, step->folders_size);
    return result;
}

/* The plan is removed first, because a plan in a stage without new files would look like a finished
 * run. */
static int remove_stage(int root, int stage)
{
    if (unlinkat(stage, PLAN, 0) < 0 && errno != ENOENT)
        return -1;
    fsync(stage);
    folder_remove_at(root, OVERLAY_STAGE);
    return 0;
}

static int undo(const struct journal *journal, int root, int stage, struct error *err)
{
    for (int writes = 1; writes >= 0; writes--)
        for (size_t i = journal->count; i--;)
            if ((journal->steps[i].entry.mode != 0) == writes &&
                undo_step(root, stage, &journal->steps[i], i) < 0)
                return error_set(err, ERR_FAILED,
                                 "The old files are safe in " OVERLAY_STAGE
                                 ". Fix the cause and apply again, which restores them.",
                                 "cannot restore %s: %s", journal->steps[i].entry.path,
                                 strerror(errno));
    if ((journal->count && syncfs(stage) < 0) || remove_stage(root, stage) < 0)
        return error_errno(err, "cannot remove " OVERLAY_STAGE);
    return 0;
}

static int run_steps(const struct journal *journal, int root, int stage, struct error *err)
{
    /* Deletions come first, because they may free a path for a folder, or empty a folder that
     * becomes a file. */
    for (int writes = 0; writes <= 1; writes++)
        for (size_t i = 0; i < journal->count; i++)
            if ((journal->steps[i].entry.mode != 0) == writes &&
                run_step(root, stage, &journal->steps[i], i) < 0)
                return error_errno(err, "cannot change %s", journal->steps[i].entry.path);
    return syncfs(stage) < 0 ? error_errno(err, "cannot sync the project") : 0;
}

static int open_stage(int root)
{
    return openat(root, OVERLAY_STAGE, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static void prune_deleted(const struct journal *journal, int root)
{
    for (size_t i = 0; i < journal->count; i++)
        if (!journal->steps[i].entry.mode)
            remove_empty_parents(root, journal->steps[i].entry.path, 0);
}

int apply_journal_commit(const struct journal *journal, int root, struct blobs *blobs,
                         const atomic_bool *cancelled, struct error *err)
{
    if (!journal->count)
        return 0;
    int stage = mkdirat(root, OVERLAY_STAGE, 0700) == 0 ? open_stage(root) : -1;
    if (stage < 0)
        return error_errno(err, "cannot write in the project");
    int result = stage_all(journal, stage, blobs, cancelled, err);
    if (result < 0) {
        remove_stage(root, stage);
    } else if (run_steps(journal, root, stage, err) < 0) {
        undo(journal, root, stage, err);
        result = -1;
    } else {
        prune_deleted(journal, root);
    }
    close(stage);
    return result;
}

void apply_journal_finish(int root)
{
    int stage = open_stage(root);
    if (stage >= 0 && remove_stage(root, stage) < 0)
        log_warn("cannot remove " OVERLAY_STAGE ": %s", strerror(errno));
    close_fd(&stage);
}

static int read_plan(int stage, struct journal *journal)
{
    struct buf text = {0};
    int result = file_read_at(stage, PLAN, O_NOFOLLOW, LIMIT_FILE, &text);
    cJSON *plan = json_parse(text.data, text.size), *item;
    cJSON_ArrayForEach(item, plan) {
        char *path = json_path(item);
        struct entry entry = {.path = path, .mode = (uint32_t)json_count(item, "mode", 0)};
        if (path && !path_problem(path) && hash_parse(json_string(item, "hash", ""), &entry.hash))
            apply_journal_add(journal, &entry, (size_t)json_count(item, "folders", 0), NULL);
        else
            result = -1;
        free(path);
    }
    result = plan ? result : -1;
    cJSON_Delete(plan);
    buf_release(&text);
    return result;
}

static bool is_finished(const struct journal *journal, int stage)
{
    for (size_t i = 0; i < journal->count; i++) {
        struct stage_names names = staged_names(i);
        if (journal->steps[i].entry.mode ? exists(stage, names.new) : !exists(stage, names.old))
            return false;
    }
    return true;
}

int apply_journal_recover(int root, bool check_only, enum recovery *found, struct error *err)
{
    int stage = open_stage(root), result = 0;
    *found = RECOVERY_NONE;
    if (stage < 0)
        return errno == ENOENT ? 0 : error_errno(err, "cannot open " OVERLAY_STAGE);
    struct journal journal = {0};
    bool has_plan = exists(stage, PLAN);
    if (has_plan && read_plan(stage, &journal) < 0) {
        result = error_set(err, ERR_FAILED, "Take what you need from that folder, then remove it.",
                           OVERLAY_STAGE "/" PLAN " is damaged");
    } else if (has_plan && is_finished(&journal, stage)) {
        *found = RECOVERY_FINISHED;
        prune_deleted(&journal, root);
        syncfs(stage);
    } else if (has_plan && check_only) {
        result = error_set(err, ERR_FAILED, "Apply again without --check, which first undoes it.",
                           "an earlier apply in this folder was interrupted");
    } else if (!check_only) {
        *found = has_plan ? RECOVERY_UNDONE : RECOVERY_NONE;
        result = undo(&journal, root, stage, err);
    }
    apply_journal_release(&journal);
    close(stage);
    return result;
}
