#include "vm/guest/tracker.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/ignore.h"
#include "base/limits.h"
#include "base/path.h"
#include "vm/guest/node.h"

struct scan {
    struct ignore ignore;
    struct buf path;
    bool after_setup, found_link;
};

/* What a folder passes down to its names. */
struct descent {
    bool everything, ignored;
};

static int root_fd;
static struct node *root;
static struct map changed, left_out, excluded;

static void scan_folder(struct scan *scan, struct node *folder, int fd, struct descent descent);

void tracker_start(int workspace)
{
    if (root)
        node_remove(root);
    map_release(&changed, NULL);
    map_release(&left_out, NULL);
    map_release(&excluded, NULL);
    root_fd = workspace;
    root = node_add(NULL, "", NODE_FOLDER);
    watches_start();
}

void tracker_exclude(const struct list *paths)
{
    for (size_t i = 0; i < paths->count; i++)
        map_add(&excluded, paths->items[i]);
}

static struct stamp stamp_of(const struct stat *status)
{
    return (struct stamp){nanoseconds(status->st_mtim), nanoseconds(status->st_ctim),
                          status->st_size, status->st_ino, status->st_mode};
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
    map_remove(&left_out, path->data);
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

void tracker_note(const char *path, const struct stat *status, uint64_t sum, bool settled)
{
    struct list names = {0};
    struct buf walked = {0};
    struct node *node = root;
    list_split(&names, path, '/');
    for (size_t i = 0; node && i < names.count; i++) {
        struct node *child = map_get(&node->children, names.items[i]);
        bool last = i + 1 == names.count;
        enter(&walked, names.items[i]);
        node_mark_stale(node, names.items[i]);
        if (status)
            node = become(&walked, node, names.items[i], last ? NODE_FILE : NODE_FOLDER, false);
        else if (last && child && child->kind == NODE_FILE)
            node = become(&walked, node, names.items[i], -1, false);
        else
            node = child;
    }
    if (status && node) {
        node->stamp = stamp_of(status);
        node->recent = !settled;
        node->from_setup = false;
        node->sum = sum;
    }
    map_remove(&left_out, path);
    list_release(&names);
    buf_release(&walked);
}

static void mark_left_out(struct scan *scan, bool is_folder)
{
    map_put(&left_out, scan->path.data, is_folder ? "/" : "");
}

static void leave_out(struct scan *scan, struct node *folder, const char *name, bool is_folder)
{
    become(&scan->path, folder, name, NODE_LEFT_OUT, true);
    mark_left_out(scan, is_folder);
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
    if (differs && !node->from_setup)
        map_add(&changed, scan->path.data);
    /* A write through another name of the file is reported under that name only. */
    scan->found_link |= status->st_nlink > 1 && !node->linked;
    if ((node->linked = status->st_nlink > 1))
        node_mark_stale(folder, name);
}

static void scan_subfolder(struct scan *scan, struct node *folder, int parent, const char *name,
                           struct descent descent)
{
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct node *node = become(&scan->path, folder, name, NODE_FOLDER, true);
    if (fd >= 0 && faccessat(fd, ".", X_OK, 0) == 0) {
        scan_folder(scan, node, fd, descent);
    } else {
        /* What cannot be read has not been deleted; it gets another look next time. */
        mark_left_out(scan, true);
        node_mark_stale(node, ".gitignore");
    }
    close_fd(&fd);
}

static bool can_send(int fd, const char *name, const struct stat *status)
{
    return (size_t)status->st_size <= LIMIT_FILE &&
           (status->st_mode & 0400 || S_ISLNK(status->st_mode) ||
            faccessat(fd, name, R_OK, 0) == 0);
}

static void scan_name(struct scan *scan, struct node *folder, int fd, const char *name,
                      struct descent descent)
{
    struct stat status;
    if (path_is_git_name(name, strlen(name)) || map_get(&excluded, scan->path.data))
        return;
    bool exists = fstatat(fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0;
    bool is_folder = exists && S_ISDIR(status.st_mode);
    if (!is_folder && (!exists || !mode_from_stat(status.st_mode))) {
        if (exists || errno == ENOENT)
            become(&scan->path, folder, name, -1, true);
        return;
    }
    const struct node *node = map_get(&folder->children, name);
    bool known = node && node->kind == (is_folder ? NODE_FOLDER : NODE_FILE);
    if (is_folder || !known)
        descent.ignored =
            descent.ignored || ignore_matches(&scan->ignore, scan->path.data, is_folder);
    map_remove(&left_out, scan->path.data);
    if (!known && (descent.ignored || scan->path.size > LIMIT_PATH))
        leave_out(scan, folder, name, is_folder);
    else if (is_folder)
        scan_subfolder(scan, folder, fd, name, descent);
    else if (can_send(fd, name, &status))
        scan_file(scan, folder, fd, name, &status);
    else if (known)
        mark_left_out(scan, false);
    else
        leave_out(scan, folder, name, false);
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
    }
    size_t rules = scan->ignore.count;
    if (names.count)
        ignore_add_folder(&scan->ignore, fd, buf_text(&scan->path));
    MAP_EACH(name, &names) {
        size_t mark = enter(&scan->path, name->key);
        scan_name(scan, folder, fd, name->key, descent);
        buf_resize(&scan->path, mark);
    }
    ignore_truncate(&scan->ignore, rules);
    map_release(&names, NULL);
}

void tracker_scan(bool everything, bool after_setup)
{
    struct scan scan = {.after_setup = after_setup};
    everything |= !watches_drain();
    ignore_add(&scan.ignore, "", ignore_defaults);
    scan_folder(&scan, root, root_fd, (struct descent){.everything = everything});
    if (scan.found_link && !everything)
        scan_folder(&scan, root, root_fd, (struct descent){.everything = true});
    ignore_release(&scan.ignore);
    buf_release(&scan.path);
}

static bool is_tracked(const char *path)
{
    struct list names = {0};
    const struct node *node = root;
    list_split(&names, path, '/');
    for (size_t i = 0; node && i < names.count; i++)
        node = map_get(&node->children, names.items[i]);
    list_release(&names);
    return node && node->kind == NODE_FILE;
}

void tracker_report(struct list *paths, struct list *left, size_t left_most)
{
    /* A tracked file that became one that is left out, such as a huge one, keeps its old content.
     */
    MAP_EACH(item, &changed)
        if (!map_get(&left_out, item->key) || !is_tracked(item->key))
            list_add(paths, item->key);
    MAP_EACH(item, &left_out)
        list_take(left, xformat("%s%s", item->key, (const char *)item->value));
    list_sort(paths);
    list_sort(left);
    while (left->count > left_most)
        string_set(&left->items[--left->count], NULL);
}

void tracker_acknowledge(void)
{
    map_release(&changed, NULL);
}
