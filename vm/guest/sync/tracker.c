#include "vm/guest/sync/tracker.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/limits.h"
#include "base/path.h"
#include "vm/guest/sync/adoption.h"
#include "vm/guest/sync/changes.h"
#include "vm/guest/sync/left_out.h"
#include "vm/guest/sync/mnt_folders.h"
#include "vm/guest/sync/repository.h"
#include "vm/guest/sync/tracker_tree.h"
#include "vm/guest/sync/virtualenv.h"

#define NO_NODE (-1)

struct scan {
    struct buf path;
    bool after_setup, found_hard_link;
    bool is_adopting; /* the first scan of a workspace that came from a snapshot */
};

/* What a folder's entries inherit during a scan: whether all are scanned, whether they are
 * ignored, and whether they are on another mount than the workspace's overlay. */
struct scan_flags {
    bool everything, ignored, in_mount;
};

static int root_fd;
static struct node *root;
/* Sets of paths. */
static struct map excluded;
static struct map ignored_paths; /* ignored paths to check again when the index changes */
static struct map base_paths;    /* used instead of the index if git cannot be run */
static struct map forced_paths;  /* were already ignored when the server sent them */

static void scan_folder(struct scan *scan, struct node *folder, int fd, struct scan_flags flags);

void tracker_start(int workspace)
{
    struct map *sets[] = {&excluded, &ignored_paths, &base_paths, &forced_paths};
    if (root)
        tracker_tree_remove(root);
    for (size_t i = 0; i < COUNT(sets); i++)
        map_release(sets[i], NULL);
    left_out_clear();
    adoption_clear();
    root_fd = workspace;
    root = tracker_tree_add(NULL, "", NODE_FOLDER);
    root->repository = repository_open("");
    changes_start(root);
    tracker_tree_start_watching();
}

void tracker_exclude(const struct list *paths)
{
    for (size_t i = 0; i < paths->count; i++)
        map_add(&excluded, paths->items[i]);
}

/* Checks an entry of `folder` against the ignore rules. The caller must check whether a parent
 * folder is ignored. */
static bool matches_ignore_rule(const struct node *folder, const char *path, bool is_folder)
{
    /* Git has no say under /mnt. Only folders of packages and caches in MNT_USER are left out. */
    if (mnt_folders_have(path))
        return is_folder && path_inside(path, MNT_USER_IN_VIEW) && left_out_is_cache(path, true);
    for (;; folder = folder->parent) {
        enum ignore_verdict verdict = ignore_lookup(&folder->rules, path, is_folder);
        if (verdict != IGNORE_UNMATCHED)
            return verdict == IGNORE_YES;
        if (folder->repository)
            return ignore_matches(repository_rules(folder->repository), path, is_folder);
    }
}

static bool is_in_base(const char *path)
{
    return map_get(&base_paths, path) || adoption_base_has(path);
}

/* Returns true if a path that would otherwise be left out is tracked anyway. */
static bool is_tracked(const struct node *folder, const char *path)
{
    struct repository *repository = tracker_tree_repository(folder);
    map_add(&ignored_paths, path);
    return map_get(&forced_paths, path) || repository_tracks(repository, path) ||
           (is_in_base(path) && !repository_is_intact(repository));
}

static void record_removal(struct buf *path, const struct node *node, bool report)
{
    left_out_remove(path->data);
    if (node->kind == NODE_FILE && report && !node->from_setup)
        changes_add_removed(path->data);
    if (node->is_lazy && report)
        changes_add_removed_lazy_folder(path->data);
    MAP_EACH(child, &node->children) {
        size_t mark = paths_push_name(path, child->key);
        record_removal(path, child->value, report);
        buf_resize(path, mark);
    }
}

/* Returns the child node `name` with this `kind`, replacing a node of another kind. With NO_NODE,
 * it only removes the child. `report` says whether removed files count as changes. */
static struct node *set_node_kind(struct buf *path, struct node *folder, const char *name, int kind,
                                  bool report)
{
    struct node *node = map_get(&folder->children, name);
    if (node && (int)node->kind == kind)
        return node;
    if (node) {
        record_removal(path, node, report);
        tracker_tree_remove(node);
    }
    return kind == NO_NODE ? NULL : tracker_tree_add(folder, name, kind);
}

void tracker_keep(const char *path)
{
    paths_add(&forced_paths, path);
    if (!is_in_base(path) && !mnt_folders_have(path))
        repository_queue_add(tracker_tree_repository(tracker_tree_find(root, path, true)), path);
}

/* This uses the ignore rules of the last scan. So if a .gitignore arrives together with older build
 * output, that output is not forced to stay and is still left out. */
void tracker_record(const char *path, const struct stat *status, uint64_t sum, bool is_base)
{
    struct list names = {0};
    struct buf walked = {0};
    struct node *node = root;
    bool is_ignored = false;
    list_split(&names, path, '/');
    for (size_t i = 0; node && i < names.count; i++) {
        struct node *child = map_get(&node->children, names.items[i]);
        bool last = i + 1 == names.count;
        paths_push_name(&walked, names.items[i]);
        tracker_tree_mark_stale(node, names.items[i]);
        if (status && !is_base)
            is_ignored =
                (is_ignored && !node->repository) || matches_ignore_rule(node, walked.data, !last);
        if (status)
            node =
                set_node_kind(&walked, node, names.items[i], last ? NODE_FILE : NODE_FOLDER, false);
        else if (last && child && child->kind == NODE_FILE)
            node = set_node_kind(&walked, node, names.items[i], NO_NODE, false);
        else
            node = child;
    }
    if (status && node) {
        node->stamp = stamp_of(status);
        node->recent = !is_base;
        node->from_setup = false;
        node->sum = sum;
    }
    if (status && is_base)
        paths_add(&base_paths, path);
    else if (status && is_ignored)
        tracker_keep(path);
    left_out_remove(path);
    list_release(&names);
    buf_release(&walked);
}

static void leave_out(struct scan *scan, struct node *folder, const char *name, bool is_folder,
                      enum left_out_reason reason)
{
    set_node_kind(&scan->path, folder, name, NODE_LEFT_OUT, true);
    left_out_set(scan->path.data, is_folder, reason);
}

static uint64_t checksum_file(int folder, const char *name, const struct stat *status)
{
    char bytes[32 * KIB];
    uint64_t sum = CHECKSUM_START;
    ssize_t got;
    if (S_ISLNK(status->st_mode)) {
        got = readlinkat(folder, name, bytes, sizeof bytes);
        return checksum(sum, bytes, (size_t)MAX(got, 0));
    }
    int fd = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    for (off_t left = status->st_size; left > 0 && (got = read(fd, bytes, sizeof bytes)) > 0;
         left -= got)
        sum = checksum(sum, bytes, (size_t)got);
    close_fd(&fd);
    return sum;
}

/* At the first sight of a snapshot's file, takes its stamp if it is as the base or setup left it.
 */
static void adopt_file(const struct scan *scan, struct node *node, const struct stat *status,
                       bool in_mount)
{
    const char *path = scan->path.data;
    if (node->stamp.mode || mnt_folders_have(path))
        return;
    node->from_setup =
        !node->is_adopted && scan->is_adopting && adoption_is_from_setup(path, status);
    if (node->from_setup || (node->is_adopted && !in_mount && !adoption_was_written(path, status)))
        node->stamp = stamp_of(status);
}

static void scan_file(struct scan *scan, struct node *folder, int fd, const char *name,
                      const struct stat *status, bool in_mount)
{
    struct node *node = set_node_kind(&scan->path, folder, name, NODE_FILE, true);
    struct stamp stamp = stamp_of(status);
    adopt_file(scan, node, status, in_mount);
    bool is_new = !node->stamp.mode && !node->is_adopted;
    bool differs = memcmp(&stamp, &node->stamp, sizeof stamp) != 0;
    if (differs || node->recent) {
        bool recent = stamp_is_recent(stamp.changed, clock_nanoseconds(CLOCK_REALTIME));
        uint64_t sum = recent || !differs ? checksum_file(fd, name, status) : 0;
        differs |= sum != node->sum;
        node->recent = recent;
        node->sum = sum;
    }
    node->stamp = stamp;
    if (differs)
        node->from_setup = scan->after_setup && (is_new || node->from_setup);
    if (differs && !node->from_setup)
        changes_add_written(scan->path.data, stamp.changed);
    /* inotify reports a write only under the name that was used, so hard-linked files are checked
     * in every scan. */
    scan->found_hard_link |= status->st_nlink > 1 && !node->linked;
    node->linked = status->st_nlink > 1;
    if (node->linked)
        tracker_tree_mark_stale(folder, name);
}

/* Returns true if the folder is an untracked Python environment and nothing else. Any untracked
 * environment also gets a .gitignore. */
static bool is_virtual_environment(struct node *parent, int fd, const char *path)
{
    if (path_inside(path, MNT_IN_VIEW "/session") || !virtualenv_exists(fd) ||
        is_tracked(parent, path))
        return false;
    bool is_whole = virtualenv_fills_folder(fd);
    struct node *known = map_get(&parent->children, path_name(path));
    if (virtualenv_write_gitignore(fd, is_whole) == 0 && known)
        tracker_tree_mark_stale(known, ".gitignore");
    return is_whole;
}

/* Returns true if the folder has become a submodule or has stopped being one. */
static bool set_role(struct node *folder, const char *path, enum folder_role role)
{
    if ((role == FOLDER_SUBMODULE) == (folder->repository != NULL))
        return false;
    changes_note_submodule(path);
    repository_free(folder->repository);
    folder->repository = role == FOLDER_SUBMODULE ? repository_open(path) : NULL;
    return true;
}

static void scan_subfolder(struct scan *scan, struct node *folder, int parent, const char *name,
                           struct scan_flags flags)
{
    const char *path = scan->path.data;
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    enum folder_role role = repository_role(path);
    if (fd < 0 || faccessat(fd, ".", X_OK, 0) < 0) {
        /* An unreadable folder is not reported as deleted, and is checked again in the next
         * scan. */
        tracker_tree_mark_stale(set_node_kind(&scan->path, folder, name, NODE_FOLDER, true),
                                ".gitignore");
        left_out_set(scan->path.data, true, LEFT_OUT_UNREADABLE);
    } else if ((role == FOLDER_WORKTREE && !is_in_base(path)) ||
               is_virtual_environment(folder, fd, path)) {
        leave_out(scan, folder, name, true, LEFT_OUT_NOT_WORK);
    } else {
        struct node *node = set_node_kind(&scan->path, folder, name, NODE_FOLDER, true);
        flags.everything |= set_role(node, scan->path.data, role);
        flags.ignored &= role != FOLDER_SUBMODULE;
        scan_folder(scan, node, fd, flags);
    }
    close_fd(&fd);
}

/* If a file that was sent earlier becomes unreadable or too large, the server keeps its last
 * content. */
static void scan_if_sendable(struct scan *scan, struct node *folder, int fd, const char *name,
                             const struct stat *status, bool in_mount)
{
    const struct node *node = map_get(&folder->children, name);
    bool is_small = (size_t)status->st_size <= LIMIT_FILE;
    enum left_out_reason reason = is_small ? LEFT_OUT_UNREADABLE : LEFT_OUT_TOO_LARGE;
    if (is_small &&
        (status->st_mode & 0400 || S_ISLNK(status->st_mode) || faccessat(fd, name, R_OK, 0) == 0))
        scan_file(scan, folder, fd, name, status, in_mount);
    else if (node && node->kind == NODE_FILE)
        left_out_set(scan->path.data, false, reason);
    else
        leave_out(scan, folder, name, false, reason);
}

/* Scans /mnt as if it were the folder MNT_IN_VIEW of the workspace. */
static void scan_mnt(struct scan *scan, struct scan_flags flags)
{
    int fd = open("/mnt", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0)
        scan_folder(scan, set_node_kind(&scan->path, root, MNT_IN_VIEW, NODE_FOLDER, true), fd,
                    flags);
    else
        set_node_kind(&scan->path, root, MNT_IN_VIEW, NO_NODE, true);
    close_fd(&fd);
}

/* Whether the path is under /mnt, but neither in one of its three folders nor on the way to one. */
static bool is_other_mnt_path(const char *path)
{
    return mnt_folders_have(path) && !mnt_is_fixed(path) && !path_inside(path, MNT_USER_IN_VIEW) &&
           !path_inside(path, MNT_OUTPUTS_IN_VIEW) && !path_inside(path, MNT_UPLOADS_IN_VIEW);
}

static void scan_name(struct scan *scan, struct node *folder, int fd, const char *name,
                      struct scan_flags flags)
{
    struct stat status;
    if (folder == root && mnt_folders_have(name)) {
        scan_mnt(scan, flags);
        return;
    }
    /* An excluded mount that covers base files is still scanned, so that the job's changes to them
     * are not lost. */
    if (path_is_git_name(name, strlen(name)) || is_other_mnt_path(scan->path.data) ||
        (map_get(&excluded, scan->path.data) && !is_in_base(scan->path.data)))
        return;
    bool exists = fstatat(fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0;
    bool is_folder = exists && S_ISDIR(status.st_mode);
    if (!is_folder && (!exists || !mode_from_stat(status.st_mode))) {
        if (exists || errno == ENOENT)
            set_node_kind(&scan->path, folder, name, NO_NODE, true);
        return;
    }
    const struct node *known = map_get(&folder->children, name);
    if (is_folder && known && known->is_lazy && adoption_is_pristine(scan->path.data, &status)) {
        if (adoption_must_poll())
            tracker_tree_mark_stale(folder, name);
        return;
    }
    flags.in_mount |= is_folder && adoption_is_mount(&status);
    flags.ignored = flags.ignored || matches_ignore_rule(folder, scan->path.data, is_folder);
    left_out_remove(scan->path.data);
    if (scan->path.size > LIMIT_PATH)
        leave_out(scan, folder, name, is_folder, LEFT_OUT_PATH_TOO_LONG);
    else if (flags.ignored && !is_tracked(folder, scan->path.data))
        leave_out(scan, folder, name, is_folder, LEFT_OUT_IGNORED);
    else if (is_folder)
        scan_subfolder(scan, folder, fd, name, flags);
    else
        scan_if_sendable(scan, folder, fd, name, &status, flags.in_mount);
}

/* A lazy subfolder has no watch of its own. Until the upper layer has this folder, nothing below it
 * has changed, and the parent's watch reports when that ends. */
static void watch_for_lazy_subfolders(struct node *folder, const char *path)
{
    int upper = folder->is_adopted ? adoption_open_upper(path) : -1;
    if (upper >= 0 && tracker_tree_watch_upper(folder, upper))
        MAP_EACH(child, &folder->children)
            if (((const struct node *)child->value)->kind == NODE_FOLDER)
                map_add(&folder->stale, child->key);
    close_fd(&upper);
}

static void scan_folder(struct scan *scan, struct node *folder, int fd, struct scan_flags flags)
{
    if (folder->is_lazy)
        adoption_load(folder, buf_text(&scan->path));
    watch_for_lazy_subfolders(folder, buf_text(&scan->path));
    /* Add the watch before listing the folder, so that no change between the two is missed. */
    flags.everything |= !tracker_tree_watch(folder, fd) || map_get(&folder->stale, ".gitignore");
    struct map names = folder->stale;
    folder->stale = (struct map){0};
    if (flags.everything) {
        struct list listed = {0};
        folder_list(fd, &listed);
        for (size_t i = 0; i < listed.count; i++)
            map_add(&names, listed.items[i]);
        MAP_EACH(child, &folder->children)
            map_add(&names, child->key);
        list_release(&listed);
        ignore_release(&folder->rules);
        folder->rules.folds_case = repository_rules(tracker_tree_repository(folder))->folds_case;
        if (map_get(&names, ".gitignore"))
            ignore_add_folder(&folder->rules, fd, buf_text(&scan->path));
    }
    MAP_EACH(name, &names) {
        size_t mark = paths_push_name(&scan->path, name->key);
        scan_name(scan, folder, fd, name->key, flags);
        buf_resize(&scan->path, mark);
    }
    map_release(&names, NULL);
}

static void revisit_ignored_paths(void)
{
    MAP_EACH(item, &ignored_paths) {
        struct node *node = tracker_tree_find(root, item->key, false);
        if (node)
            tracker_tree_mark_stale(node->parent, node->name);
    }
    map_release(&ignored_paths, NULL);
}

static void scan_workspace(struct scan scan, bool everything)
{
    enum repository_change change = repositories_refresh();
    if (change != REPOSITORY_SAME) {
        revisit_ignored_paths();
        adoption_load_untracked();
    }
    everything |= !tracker_tree_read_events() || change == REPOSITORY_RULES;
    changes_begin_scan();
    if (mnt_folders_have(MNT_IN_VIEW))
        tracker_tree_mark_stale(root, MNT_IN_VIEW);
    scan_folder(&scan, root, root_fd, (struct scan_flags){.everything = everything});
    if (scan.found_hard_link && !everything)
        scan_folder(&scan, root, root_fd, (struct scan_flags){.everything = true});
    buf_release(&scan.path);
}

void tracker_scan(bool everything, bool after_setup)
{
    scan_workspace((struct scan){.after_setup = after_setup}, everything);
}

void tracker_begin_adoption(void)
{
    adoption_start(root_fd, root);
}

void tracker_finish_adoption(void)
{
    scan_workspace((struct scan){.is_adopting = true}, true);
    if (!repositories_adopt(adoption_was_written))
        return;
    adoption_load_untracked();
    tracker_scan(false, false);
}

bool tracker_is_outdated(const char *path)
{
    struct stat status;
    const struct node *node = tracker_tree_find(root, path, false);
    const char *below = path;
    int folder = mnt_folders_locate(&below);
    bool exists = fstatat(folder, below, &status, AT_SYMLINK_NOFOLLOW) == 0;
    if (!node || !exists)
        return node ? node->kind == NODE_FILE : exists;
    if (node->kind == NODE_FILE && node->is_adopted && !node->stamp.mode)
        return adoption_was_written(path, &status);
    struct stamp stamp = stamp_of(&status);
    return node->kind == NODE_FILE && !left_out_has(path) &&
           (memcmp(&stamp, &node->stamp, sizeof stamp) != 0 ||
            (node->recent && checksum_file(folder, below, &status) != node->sum));
}
