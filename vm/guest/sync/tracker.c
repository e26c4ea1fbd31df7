#include "vm/guest/sync/tracker.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/limits.h"
#include "base/path.h"
#include "vm/guest/sync/left_out.h"
#include "vm/guest/sync/open_files.h"
#include "vm/guest/sync/repository.h"
#include "vm/guest/sync/tracker_tree.h"

struct scan {
    struct buf path;
    bool after_setup, found_link;
};

/* What a folder passes down to its names. */
struct descent {
    bool everything, ignored;
};

static int root_fd;
static struct node *root;
static int64_t last_change;
/* Sets of paths. */
static struct map changed, changed_in_last_scan, excluded;
static struct map as_in_base;    /* of the changed ones, as of the last report */
static struct map submodules;    /* that the base had, or that were moved */
static struct map ignored_paths; /* whose fate depends on the index */
static struct map base_paths;    /* stand in for the index where git cannot be asked */
static struct map forced_paths;  /* were ignored already when the server sent them */

static void scan_folder(struct scan *scan, struct node *folder, int fd, struct descent descent);

void tracker_start(int workspace)
{
    struct map *sets[] = {&changed,    &changed_in_last_scan, &excluded,   &ignored_paths,
                          &base_paths, &forced_paths,         &as_in_base, &submodules};
    if (root)
        node_remove(root);
    for (size_t i = 0; i < COUNT(sets); i++)
        map_release(sets[i], NULL);
    left_out_clear();
    root_fd = workspace;
    root = node_add(NULL, "", NODE_FOLDER);
    root->repository = repository_open("");
    watches_start();
}

void tracker_exclude(const struct list *paths)
{
    for (size_t i = 0; i < paths->count; i++)
        map_add(&excluded, paths->items[i]);
}

static struct repository *repository_of(const struct node *folder)
{
    while (!folder->repository)
        folder = folder->parent;
    return folder->repository;
}

/* For a name in `folder`. Whether a folder above it is ignored is the caller's to know. */
static bool matches_ignore_rule(const struct node *folder, const char *path, bool is_folder)
{
    for (;; folder = folder->parent) {
        enum ignore_verdict verdict = ignore_lookup(&folder->rules, path, is_folder);
        if (verdict != IGNORE_UNMATCHED)
            return verdict == IGNORE_YES;
        if (folder->repository)
            return ignore_matches(repository_rules(folder->repository), path, is_folder);
    }
}

/* For a path that would otherwise be left out. */
static bool is_tracked(const struct node *folder, const char *path)
{
    struct repository *repository = repository_of(folder);
    map_add(&ignored_paths, path);
    return map_get(&forced_paths, path) || repository_tracks(repository, path) ||
           (map_get(&base_paths, path) && !repository_is_intact(repository));
}

static size_t enter(struct buf *path, const char *name)
{
    size_t mark = path->size;
    buf_puts(path, mark ? "/" : "");
    buf_puts(path, name);
    return mark;
}

static void note_gone(struct buf *path, const struct node *node, bool report)
{
    left_out_remove(path->data);
    if (node->kind == NODE_FILE && report && !node->from_setup)
        map_add(&changed, path->data);
    MAP_EACH(child, &node->children) {
        size_t mark = enter(path, child->key);
        note_gone(path, child->value, report);
        buf_resize(path, mark);
    }
}

/* Makes the node at `path` one of `kind`, dropping another kind that was there; -1 only drops. */
static struct node *become(struct buf *path, struct node *folder, const char *name, int kind,
                           bool report)
{
    struct node *node = map_get(&folder->children, name);
    if (node && (int)node->kind == kind)
        return node;
    if (node) {
        note_gone(path, node, report);
        node_remove(node);
    }
    return kind < 0 ? NULL : node_add(folder, name, kind);
}

void tracker_keep(const char *path)
{
    paths_add(&forced_paths, path);
    if (!map_get(&base_paths, path))
        repository_queue_add(repository_of(node_find(root, path, true)), path);
}

/* The rules are those of the last scan. So a .gitignore that arrives together with earlier build
 * output still takes that output out. */
void tracker_note(const char *path, const struct stat *status, uint64_t sum, bool is_base)
{
    struct list names = {0};
    struct buf walked = {0};
    struct node *node = root;
    bool is_ignored = false;
    list_split(&names, path, '/');
    for (size_t i = 0; node && i < names.count; i++) {
        struct node *child = map_get(&node->children, names.items[i]);
        bool last = i + 1 == names.count;
        enter(&walked, names.items[i]);
        node_mark_stale(node, names.items[i]);
        if (status && !is_base)
            is_ignored =
                (is_ignored && !node->repository) || matches_ignore_rule(node, walked.data, !last);
        if (status)
            node = become(&walked, node, names.items[i], last ? NODE_FILE : NODE_FOLDER, false);
        else if (last && child && child->kind == NODE_FILE)
            node = become(&walked, node, names.items[i], -1, false);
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
    become(&scan->path, folder, name, NODE_LEFT_OUT, true);
    left_out_set(scan->path.data, is_folder, reason);
}

static uint64_t sum_of(int folder, const char *name, const struct stat *status)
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

static void scan_file(struct scan *scan, struct node *folder, int fd, const char *name,
                      const struct stat *status)
{
    struct node *node = become(&scan->path, folder, name, NODE_FILE, true);
    struct stamp stamp = stamp_of(status);
    bool is_new = !node->stamp.mode, differs = memcmp(&stamp, &node->stamp, sizeof stamp) != 0;
    if (differs || node->recent) {
        bool recent = stamp_is_recent(stamp.changed, clock_nanoseconds(CLOCK_REALTIME));
        uint64_t sum = recent || !differs ? sum_of(fd, name, status) : 0;
        differs |= sum != node->sum;
        node->recent = recent;
        node->sum = sum;
    }
    node->stamp = stamp;
    if (differs)
        node->from_setup = scan->after_setup && (is_new || node->from_setup);
    if (differs && !node->from_setup) {
        map_add(&changed, scan->path.data);
        map_add(&changed_in_last_scan, scan->path.data);
        map_remove(&as_in_base, scan->path.data);
        last_change = MAX(last_change, stamp.changed);
    }
    /* A write through another name of the file is reported under that name only. */
    scan->found_link |= status->st_nlink > 1 && !node->linked;
    if ((node->linked = status->st_nlink > 1))
        node_mark_stale(folder, name);
}

static bool has_only_environment(int fd)
{
    static const char parts[] = "/bin/etc/include/lib/lib64/man/share/pyvenv.cfg/.gitignore/.lock/"
                                "CACHEDIR.TAG/";
    struct list names = {0};
    bool has_only = folder_list(fd, &names) == 0;
    for (size_t i = 0; has_only && i < names.count; i++) {
        char *part = xformat("/%s/", names.items[i]);
        has_only = strstr(parts, part);
        free(part);
    }
    list_release(&names);
    return has_only;
}

/* Git is told as Python 3.13 and uv tell it, so that `git add -A` passes it over too. In a folder
 * that has other files as well, only the environment's own are ignored. */
static bool is_virtual_environment(struct node *parent, int fd, const char *path)
{
    static const char own_parts[] = "/bin/\n/include/\n/lib/\n/lib64\n/pyvenv.cfg\n/.gitignore\n";
    struct stat status;
    if (faccessat(fd, "pyvenv.cfg", F_OK, 0) < 0 ||
        fstatat(fd, "bin/python", &status, AT_SYMLINK_NOFOLLOW) < 0 || is_tracked(parent, path))
        return false;
    bool is_whole = has_only_environment(fd);
    const char *rules = is_whole ? "*\n" : own_parts;
    struct node *known = map_get(&parent->children, path_name(path));
    if (file_create_at(fd, ".gitignore", 0644, rules, strlen(rules)) == 0 && known)
        node_mark_stale(known, ".gitignore");
    return is_whole;
}

/* Returns whether the folder has become a submodule, or has ceased to be one. */
static bool set_role(struct node *folder, const char *path, enum folder_role role)
{
    if ((role == FOLDER_SUBMODULE) == (folder->repository != NULL))
        return false;
    map_add(&submodules, path);
    repository_free(folder->repository);
    folder->repository = role == FOLDER_SUBMODULE ? repository_open(path) : NULL;
    return true;
}

static void scan_subfolder(struct scan *scan, struct node *folder, int parent, const char *name,
                           struct descent descent)
{
    const char *path = scan->path.data;
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    enum folder_role role = repository_role(path);
    if (fd < 0 || faccessat(fd, ".", X_OK, 0) < 0) {
        /* What cannot be read has not been deleted; it gets another look next time. */
        node_mark_stale(become(&scan->path, folder, name, NODE_FOLDER, true), ".gitignore");
        left_out_set(scan->path.data, true, LEFT_OUT_UNREADABLE);
    } else if ((role == FOLDER_WORKTREE && !map_get(&base_paths, path)) ||
               is_virtual_environment(folder, fd, path)) {
        leave_out(scan, folder, name, true, LEFT_OUT_NOT_WORK);
    } else {
        struct node *node = become(&scan->path, folder, name, NODE_FOLDER, true);
        descent.everything |= set_role(node, scan->path.data, role);
        descent.ignored &= role != FOLDER_SUBMODULE;
        scan_folder(scan, node, fd, descent);
    }
    close_fd(&fd);
}

/* A file that was sent before keeps the content that it had then. */
static void scan_if_sendable(struct scan *scan, struct node *folder, int fd, const char *name,
                             const struct stat *status)
{
    const struct node *node = map_get(&folder->children, name);
    bool is_small = (size_t)status->st_size <= LIMIT_FILE;
    enum left_out_reason reason = is_small ? LEFT_OUT_UNREADABLE : LEFT_OUT_TOO_LARGE;
    if (is_small &&
        (status->st_mode & 0400 || S_ISLNK(status->st_mode) || faccessat(fd, name, R_OK, 0) == 0))
        scan_file(scan, folder, fd, name, status);
    else if (node && node->kind == NODE_FILE)
        left_out_set(scan->path.data, false, reason);
    else
        leave_out(scan, folder, name, false, reason);
}

static void scan_name(struct scan *scan, struct node *folder, int fd, const char *name,
                      struct descent descent)
{
    struct stat status;
    /* A mount that covers files of the base must not hide the job's changes to them. */
    if (path_is_git_name(name, strlen(name)) ||
        (map_get(&excluded, scan->path.data) && !map_get(&base_paths, scan->path.data)))
        return;
    bool exists = fstatat(fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0;
    bool is_folder = exists && S_ISDIR(status.st_mode);
    if (!is_folder && (!exists || !mode_from_stat(status.st_mode))) {
        if (exists || errno == ENOENT)
            become(&scan->path, folder, name, -1, true);
        return;
    }
    descent.ignored = descent.ignored || matches_ignore_rule(folder, scan->path.data, is_folder);
    left_out_remove(scan->path.data);
    if (scan->path.size > LIMIT_PATH)
        leave_out(scan, folder, name, is_folder, LEFT_OUT_PATH_TOO_LONG);
    else if (descent.ignored && !is_tracked(folder, scan->path.data))
        leave_out(scan, folder, name, is_folder, LEFT_OUT_IGNORED);
    else if (is_folder)
        scan_subfolder(scan, folder, fd, name, descent);
    else
        scan_if_sendable(scan, folder, fd, name, &status);
}

static void scan_folder(struct scan *scan, struct node *folder, int fd, struct descent descent)
{
    /* The watch comes first, so that nothing falls between it and the listing. */
    descent.everything |= !watches_cover(folder, fd) || map_get(&folder->stale, ".gitignore");
    struct map names = folder->stale;
    folder->stale = (struct map){0};
    if (descent.everything) {
        struct list listed = {0};
        folder_list(fd, &listed);
        for (size_t i = 0; i < listed.count; i++)
            map_add(&names, listed.items[i]);
        MAP_EACH(child, &folder->children)
            map_add(&names, child->key);
        list_release(&listed);
        ignore_release(&folder->rules);
        folder->rules.folds_case = repository_rules(repository_of(folder))->folds_case;
        if (map_get(&names, ".gitignore"))
            ignore_add_folder(&folder->rules, fd, buf_text(&scan->path));
    }
    MAP_EACH(name, &names) {
        size_t mark = enter(&scan->path, name->key);
        scan_name(scan, folder, fd, name->key, descent);
        buf_resize(&scan->path, mark);
    }
    map_release(&names, NULL);
}

static void revisit_ignored_paths(void)
{
    MAP_EACH(item, &ignored_paths) {
        struct node *node = node_find(root, item->key, false);
        if (node)
            node_mark_stale(node->parent, node->name);
    }
    map_release(&ignored_paths, NULL);
}

void tracker_scan(bool everything, bool after_setup)
{
    struct scan scan = {.after_setup = after_setup};
    enum repository_change change = repositories_refresh();
    if (change != REPOSITORY_SAME)
        revisit_ignored_paths();
    everything |= !watches_drain() || change == REPOSITORY_RULES;
    map_release(&changed_in_last_scan, NULL);
    scan_folder(&scan, root, root_fd, (struct descent){.everything = everything});
    if (scan.found_link && !everything)
        scan_folder(&scan, root, root_fd, (struct descent){.everything = true});
    buf_release(&scan.path);
}

static bool has_file(const char *path)
{
    const struct node *node = node_find(root, path, false);
    return node && node->kind == NODE_FILE;
}

enum tracker_fate tracker_fate(const char *path)
{
    if (map_get(&as_in_base, path))
        return TRACKER_AS_IN_BASE;
    return has_file(path) ? TRACKER_SEND : TRACKER_DELETED;
}

/* `git submodule deinit` leaves an empty folder, which to git is no change. */
static bool is_in_emptied_submodule(const struct node *nearest, const char *path)
{
    MAP_EACH(item, &submodules)
        if (path_inside(path, item->key) && node_find(root, item->key, false) == nearest &&
            nearest->kind == NODE_FOLDER && !nearest->repository && !nearest->children.count &&
            repository_has_submodule(repository_of(nearest), item->key))
            return true;
    return false;
}

void tracker_report(struct list *paths)
{
    MAP_EACH(item, &changed) {
        const char *path = item->key;
        const struct node *nearest = node_find(root, path, true);
        struct repository *repository = repository_of(nearest);
        bool exists = has_file(path);
        if (exists ? left_out_has(path) : repository_skips(repository, path))
            continue;
        if (exists ? repository_has_restored(repository, path)
                   : is_in_emptied_submodule(nearest, path))
            map_add(&as_in_base, path);
        else if (!exists)
            map_remove(&as_in_base, path);
        list_add(paths, path);
    }
    list_sort(paths);
}

void tracker_acknowledge(void)
{
    map_release(&as_in_base, NULL);
    map_release(&changed, NULL);
}

bool tracker_is_outdated(const char *path)
{
    struct stat status;
    const struct node *node = node_find(root, path, false);
    bool exists = fstatat(root_fd, path, &status, AT_SYMLINK_NOFOLLOW) == 0;
    if (!node || !exists)
        return node ? node->kind == NODE_FILE : exists;
    struct stamp stamp = stamp_of(&status);
    return node->kind == NODE_FILE && !left_out_has(path) &&
           (memcmp(&stamp, &node->stamp, sizeof stamp) != 0 ||
            (node->recent && sum_of(root_fd, path, &status) != node->sum));
}

int64_t tracker_last_change(void)
{
    return last_change;
}

static void add_writing(struct buf *path, const struct node *folder, const struct map *open,
                        bool with_last_scan, struct list *paths)
{
    MAP_EACH(child, &folder->children) {
        const struct node *node = child->value;
        size_t mark = enter(path, child->key);
        if (node->kind == NODE_FILE && paths->count < MAX_LEFT_OUT &&
            (open_files_has(open, node->stamp.inode, child->key) ||
             (with_last_scan && map_get(&changed_in_last_scan, path->data))))
            list_add(paths, path->data);
        add_writing(path, node, open, with_last_scan, paths);
        buf_resize(path, mark);
    }
}

void tracker_list_writing(struct list *paths, bool with_last_scan)
{
    struct map open = {0};
    struct buf path = {0};
    open_files_find(&open);
    add_writing(&path, root, &open, with_last_scan, paths);
    list_sort(paths);
    map_release(&open, NULL);
    buf_release(&path);
}
