#include "vm/guest/sync/tracker_tree.h"

#include <stdio.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "vm/guest/sync/repository.h"

#define EVENTS                                                                                     \
    (IN_MODIFY | IN_ATTRIB | IN_CLOSE_WRITE | IN_CREATE | IN_DELETE | IN_MOVED_FROM | IN_MOVED_TO)

static int inotify = -1;
static struct map watched; /* maps a watch descriptor to its folder's node */

struct key {
    char text[16];
};

static struct key key_of(int watch)
{
    struct key key;
    snprintf(key.text, sizeof key.text, "%d", watch);
    return key;
}

struct stamp stamp_of(const struct stat *status)
{
    return (struct stamp){nanoseconds(status->st_mtim), nanoseconds(status->st_ctim),
                          status->st_size, status->st_ino, status->st_mode};
}

void paths_add(struct map *paths, const char *path)
{
    char *part = xstrdup(path);
    for (char *slash; map_add(paths, part) && (slash = strrchr(part, '/'));)
        *slash = '\0';
    free(part);
}

size_t paths_push_name(struct buf *path, const char *name)
{
    size_t mark = path->size;
    buf_puts(path, mark ? "/" : "");
    buf_puts(path, name);
    return mark;
}

struct node *tracker_tree_find(struct node *root, const char *path, bool nearest)
{
    struct list names = {0};
    struct node *node = root, *last = root;
    list_split(&names, path, '/');
    for (size_t i = 0; node && i < names.count; i++)
        if ((node = map_get(&node->children, names.items[i])))
            last = node;
    list_release(&names);
    return nearest ? last : node;
}

struct node *tracker_tree_add(struct node *parent, const char *name, int kind)
{
    struct node *node = NEW(struct node);
    *node = (struct node){
        .kind = kind, .parent = parent, .name = xstrdup(name), .watch = -1, .upper_watch = -1};
    if (parent)
        map_put(&parent->children, name, node);
    return node;
}

struct repository *tracker_tree_repository(const struct node *folder)
{
    while (!folder->repository)
        folder = folder->parent;
    return folder->repository;
}

static void unwatch(int *watch)
{
    if (*watch >= 0) {
        map_remove(&watched, key_of(*watch).text);
        inotify_rm_watch(inotify, *watch);
    }
    *watch = -1;
}

static void free_node(void *value)
{
    struct node *node = value;
    unwatch(&node->watch);
    unwatch(&node->upper_watch);
    map_release(&node->children, free_node);
    map_release(&node->stale, NULL);
    ignore_release(&node->rules);
    repository_free(node->repository);
    free(node->name);
    free(node);
}

void tracker_tree_remove(struct node *node)
{
    free_node(node->parent ? map_remove(&node->parent->children, node->name) : node);
}

void tracker_tree_mark_stale(struct node *folder, const char *name)
{
    for (; folder; name = folder->name, folder = folder->parent)
        map_add(&folder->stale, name);
}

void tracker_tree_start_watching(void)
{
    /* REINS_GUEST_SCAN turns inotify off. It is for file systems that other machines write to, and
     * for tests that compare both methods. */
    if (inotify < 0 && !getenv("REINS_GUEST_SCAN"))
        inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
}

/* Stores the watch in `slot`, a field of `folder`. Returns true if it was there already. */
static bool add_watch(struct node *folder, int *slot, int fd, uint32_t events)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    int watch = inotify < 0 ? -1 : inotify_add_watch(inotify, path, events | IN_ONLYDIR);
    if (watch < 0) {
        /* Once the kernel's limit on watches is reached, every scan is a full one. */
        close_fd(&inotify);
        return false;
    }
    if (watch == *slot)
        return true;
    unwatch(slot);
    /* A renamed folder keeps its watch, so take that away from the old node. */
    struct node *former = map_put(&watched, key_of(watch).text, folder);
    if (former && former->watch == watch)
        former->watch = -1;
    if (former && former->upper_watch == watch)
        former->upper_watch = -1;
    *slot = watch;
    return false;
}

bool tracker_tree_watch(struct node *folder, int fd)
{
    return add_watch(folder, &folder->watch, fd, EVENTS);
}

bool tracker_tree_watch_upper(struct node *folder, int fd)
{
    return !add_watch(folder, &folder->upper_watch, fd, IN_CREATE | IN_MOVED_TO);
}

bool tracker_tree_read_events(void)
{
    static char bytes[64 * KIB] __attribute__((aligned(8)));
    bool complete = inotify >= 0;
    ssize_t got;
    /* The loop is bounded, because a background process may keep the queue full. */
    for (int round = 0; inotify >= 0 && (got = read(inotify, bytes, sizeof bytes)) > 0; round++) {
        for (const char *at = bytes; at < bytes + got;) {
            const struct inotify_event *event = (const void *)at;
            struct node *folder = map_get(&watched, key_of(event->wd).text);
            complete &= !(event->mask & IN_Q_OVERFLOW);
            if (folder && event->len)
                tracker_tree_mark_stale(folder, event->name);
            at += sizeof *event + event->len;
        }
        if (round == 100)
            return false;
    }
    return complete;
}
