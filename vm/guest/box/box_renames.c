#include "vm/guest/box/box_renames.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/file_copy.h"

#define TEMPORARY_PREFIX ".reins-move-"

/* From linux/fs.h and openat2.h; musl has no kernel headers. */
enum { NO_REPLACE = 1, EXCHANGE = 2, NO_MAGIC_LINKS = 2 };
struct open_options {
    uint64_t flags, mode, resolve;
};

/* A path argument of the trapped call, after it has been looked up. */
struct resolved_path {
    char path[PATH_MAX];
    const char *name; /* the last component */
    int parent;
    struct stat folder, entry; /* `entry` is all zeros if the path does not exist */
};

static struct {
    pthread_mutex_t lock; /* the main thread adds layers while the supervisor thread reads them */
    dev_t *devices;
    size_t count;
} layers = {PTHREAD_MUTEX_INITIALIZER, NULL, 0};

void box_renames_add_layer(const char *target)
{
    struct stat status;
    pthread_mutex_lock(&layers.lock);
    if (stat(target, &status) == 0)
        *PUSH(layers.devices, layers.count) = status.st_dev;
    pthread_mutex_unlock(&layers.lock);
}

static bool is_in_layer(const struct stat *folder)
{
    bool found = false;
    pthread_mutex_lock(&layers.lock);
    for (size_t i = 0; !found && i < layers.count; i++)
        found = layers.devices[i] == folder->st_dev;
    pthread_mutex_unlock(&layers.lock);
    return found;
}

static bool is_layer(const struct resolved_path *resolved)
{
    return S_ISDIR(resolved->entry.st_mode) && resolved->entry.st_dev != resolved->folder.st_dev &&
           is_in_layer(&resolved->entry);
}

static bool is_same(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Magic links are refused, because /proc/self/fd/3 would lead to this process's file instead of the
 * caller's. */
static int open_parent(const struct trapped_call *call, int base, const char *path)
{
    char link[64];
    struct open_options options = {O_PATH | O_DIRECTORY | O_CLOEXEC, 0, NO_MAGIC_LINKS};
    if (base == AT_FDCWD)
        snprintf(link, sizeof link, "/proc/%d/cwd", call->thread);
    else
        snprintf(link, sizeof link, "/proc/%d/fd/%d", call->thread, base);
    int start = *path == '/' ? -1 : open(link, O_PATH | O_DIRECTORY | O_CLOEXEC);
    int parent = (int)syscall(SYS_openat2, start, path, &options, sizeof options);
    close_fd(&start);
    return parent;
}

/* Reads a path from the caller's memory and looks it up. Returns false if the kernel is sure to
 * refuse it, or if it cannot be resolved from this process. */
static bool resolve_path(const struct trapped_call *call, int base, uint64_t address,
                         struct resolved_path *resolved)
{
    char *path = resolved->path;
    size_t got = trapped_read(call, address, path, sizeof resolved->path),
           size = strnlen(path, got);
    if (size == got || !size)
        return false;
    bool must_be_folder = path[size - 1] == '/';
    while (size && path[size - 1] == '/')
        path[--size] = '\0';
    char *slash = strrchr(path, '/');
    resolved->name = slash ? slash + 1 : path;
    if (!*resolved->name || streq(resolved->name, ".") || streq(resolved->name, ".."))
        return false;
    char *folder = slash ? xmemdup(path, (size_t)(slash + 1 - path)) : xstrdup(".");
    resolved->parent = open_parent(call, base, folder);
    free(folder);
    if (resolved->parent < 0 || fstat(resolved->parent, &resolved->folder) < 0)
        return false;
    if (fstatat(resolved->parent, resolved->name, &resolved->entry, AT_SYMLINK_NOFOLLOW) < 0)
        return errno == ENOENT;
    return !must_be_folder || S_ISDIR(resolved->entry.st_mode);
}

/* Returns false if the caller is in a nested sandbox, where the same path may mean another file. */
static bool sees_same_files(const struct trapped_call *call)
{
    return trapped_shares(call, "ns/mnt") && trapped_shares(call, "root");
}

/* The kernel would check only the empty folder under the mount, so the layer is checked here. */
static bool is_empty(const struct resolved_path *resolved)
{
    struct list names = {0};
    int fd = openat(resolved->parent, resolved->name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool empty = folder_list(fd, &names) == 0 && !names.count;
    close_fd(&fd);
    list_release(&names);
    return empty;
}

static int remove_folder(const struct trapped_call *call, int base, uint64_t address)
{
    struct resolved_path resolved = {.parent = -1};
    int result = CALL_TO_KERNEL;
    if (resolve_path(call, base, address, &resolved) && is_layer(&resolved) &&
        sees_same_files(call)) {
        if (is_empty(&resolved))
            result = unlinkat(resolved.parent, resolved.name, AT_REMOVEDIR) < 0 ? -errno : 0;
        else
            result = -ENOTEMPTY;
    }
    close_fd(&resolved.parent);
    return result;
}

static bool is_inside(int folder, const struct stat *outer)
{
    struct stat at, below = {0};
    bool found = false;
    int fd = fcntl(folder, F_DUPFD_CLOEXEC, 0);
    while (!found && fstat(fd, &at) == 0 && !is_same(&at, &below)) {
        int above = openat(fd, "..", O_PATH | O_CLOEXEC);
        found = is_same(&at, outer);
        below = at;
        close_fd(&fd);
        fd = above;
    }
    close_fd(&fd);
    return found;
}

static int rename_at(int from, const char *old, int to, const char *new, unsigned flags)
{
    return syscall(SYS_renameat2, from, old, to, new, flags) < 0 ? -errno : 0;
}

/* The folders are made anew, but the files stay the same, so that they can remain open. The copy is
 * made under a temporary name, and renamed only when it is complete. */
static int move_by_copy(const struct resolved_path *from, const struct resolved_path *to,
                        unsigned flags)
{
    char name[32] = TEMPORARY_PREFIX;
    random_hex(name + strlen(name), 12);
    if (is_inside(to->parent, &from->entry))
        return -EINVAL;
    if (faccessat(from->parent, ".", W_OK, 0) < 0 || mkdirat(to->parent, name, 0700) < 0)
        return -errno;
    int staging = openat(to->parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    int result = file_link_tree(from->parent, staging, from->name) < 0
                     ? -errno
                     : rename_at(staging, from->name, to->parent, to->name, flags);
    close_fd(&staging);
    folder_remove_at(to->parent, name);
    return result == 0 && folder_remove_at(from->parent, from->name) < 0 ? -errno : result;
}

static int move(const struct resolved_path *from, const struct resolved_path *to, unsigned flags);

/* Unlike the kernel's exchange, this is not atomic. */
static int exchange_by_moves(const struct resolved_path *a, const struct resolved_path *b)
{
    if (is_inside(a->parent, &b->entry) || is_inside(b->parent, &a->entry))
        return -EINVAL;
    struct resolved_path aside = {
        .path = TEMPORARY_PREFIX, .parent = a->parent, .folder = a->folder};
    struct resolved_path at_a = *a, at_b = *b;
    aside.name = aside.path;
    random_hex(aside.path + strlen(aside.path), 12);
    int result = move(a, &aside, NO_REPLACE);
    if (result < 0 || fstatat(aside.parent, aside.name, &aside.entry, AT_SYMLINK_NOFOLLOW) < 0)
        return result < 0 ? result : -errno;
    at_a.entry = (struct stat){0};
    at_b.entry = (struct stat){0};
    result = move(b, &at_a, NO_REPLACE);
    int last = move(&aside, result == 0 ? &at_b : &at_a, NO_REPLACE);
    return result < 0 ? result : last;
}

static int move(const struct resolved_path *from, const struct resolved_path *to, unsigned flags)
{
    bool replaces_layer = !flags && is_layer(to) && !is_same(&from->entry, &to->entry);
    if (!from->entry.st_mode)
        return -ENOENT;
    if (replaces_layer && S_ISDIR(from->entry.st_mode) && !is_empty(to))
        return -ENOTEMPTY;
    /* A snapshot restores each layer at its first path, so a mount must never move. */
    bool moves_layer = is_layer(from) || (flags & EXCHANGE && is_layer(to));
    if (moves_layer && is_same(&from->entry, &to->entry))
        return flags & NO_REPLACE ? -EEXIST : 0;
    int result = -EXDEV;
    if (!moves_layer)
        result = rename_at(from->parent, from->name, to->parent, to->name, flags);
    if (result == -EXDEV && flags == EXCHANGE && to->entry.st_mode)
        return exchange_by_moves(from, to);
    return result == -EXDEV && !(flags & ~NO_REPLACE) ? move_by_copy(from, to, flags) : result;
}

static bool involves_layer(const struct resolved_path *from, const struct resolved_path *to)
{
    if (!S_ISDIR(from->entry.st_mode) && !S_ISDIR(to->entry.st_mode) &&
        from->folder.st_dev == to->folder.st_dev)
        return false;
    return is_in_layer(&from->folder) || is_in_layer(&to->folder) || is_layer(from) || is_layer(to);
}

/* `arguments` are laid out as for renameat. */
static int rename_entry(const struct trapped_call *call, const uint64_t *arguments, unsigned flags)
{
    struct resolved_path from = {.parent = -1}, to = {.parent = -1};
    int result = CALL_TO_KERNEL;
    if (resolve_path(call, (int)arguments[0], arguments[1], &from) &&
        resolve_path(call, (int)arguments[2], arguments[3], &to) && involves_layer(&from, &to) &&
        sees_same_files(call))
        result = move(&from, &to, flags);
    close_fd(&from.parent);
    close_fd(&to.parent);
    return result;
}

int box_renames_answer(const struct trapped_call *call)
{
    const uint64_t *arguments = call->arguments;
    switch (call->number) {
#ifdef SYS_rename
    case SYS_rmdir:
        return remove_folder(call, AT_FDCWD, arguments[0]);
    case SYS_rename:
        return rename_entry(call, (uint64_t[]){AT_FDCWD, arguments[0], AT_FDCWD, arguments[1]}, 0);
#endif
    case SYS_unlinkat:
        return remove_folder(call, (int)arguments[0], arguments[1]);
    case SYS_renameat:
        return rename_entry(call, arguments, 0);
    default:
        return rename_entry(call, arguments, (unsigned)arguments[4]);
    }
}
