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
#include "vm/box/box_layout.h"

/* From linux/fs.h and openat2.h; musl has no kernel headers. */
enum { NO_REPLACE = 1, EXCHANGE = 2, NO_MAGIC_LINKS = 2 };
struct open_options {
    uint64_t flags, mode, resolve;
};

/* A path that the caller gave. */
struct place {
    char path[PATH_MAX];
    const char *name; /* its last part */
    int parent;
    struct stat folder, entry; /* `entry` is zero if there is none */
};

static struct {
    pthread_mutex_t lock; /* the main thread adds, and the supervisor reads */
    dev_t *devices;
    size_t count;
    int storage;
} layers = {PTHREAD_MUTEX_INITIALIZER, NULL, 0, -1};

void box_renames_add_layer(const char *target)
{
    struct stat status;
    pthread_mutex_lock(&layers.lock);
    if (stat(target, &status) == 0)
        *PUSH(layers.devices, layers.count) = status.st_dev;
    if (layers.storage < 0)
        layers.storage = open(BOX_LAYERS, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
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

static bool is_layer(const struct place *place)
{
    return S_ISDIR(place->entry.st_mode) && place->entry.st_dev != place->folder.st_dev &&
           is_in_layer(&place->entry);
}

static bool is_same(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* A magic link such as /proc/self/fd/3 would lead to this process's files, not the caller's. */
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

/* False for a path that the kernel is sure to refuse, or that cannot be followed from here. */
static bool locate(const struct trapped_call *call, int base, uint64_t address, struct place *place)
{
    char *path = place->path;
    size_t got = trapped_read(call, address, path, sizeof place->path), size = strnlen(path, got);
    if (size == got || !size)
        return false;
    bool must_be_folder = path[size - 1] == '/';
    while (size && path[size - 1] == '/')
        path[--size] = '\0';
    char *slash = strrchr(path, '/');
    place->name = slash ? slash + 1 : path;
    if (!*place->name || streq(place->name, ".") || streq(place->name, ".."))
        return false;
    char *folder = slash ? xmemdup(path, (size_t)(slash + 1 - path)) : xstrdup(".");
    place->parent = open_parent(call, base, folder);
    free(folder);
    if (place->parent < 0 || fstat(place->parent, &place->folder) < 0)
        return false;
    if (fstatat(place->parent, place->name, &place->entry, AT_SYMLINK_NOFOLLOW) < 0)
        return errno == ENOENT;
    return !must_be_folder || S_ISDIR(place->entry.st_mode);
}

/* In a sandbox of the job's own, the path may mean something else. */
static bool sees_same_files(const struct trapped_call *call)
{
    return trapped_shares(call, "ns/mnt") && trapped_shares(call, "root");
}

/* The kernel would look only at the empty folder under the mount. */
static bool is_empty(const struct place *place)
{
    struct list names = {0};
    int fd = openat(place->parent, place->name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool empty = folder_list(fd, &names) == 0 && !names.count;
    close_fd(&fd);
    list_release(&names);
    return empty;
}

static int remove_folder(const struct trapped_call *call, int base, uint64_t address)
{
    struct place place = {.parent = -1};
    int result = CALL_TO_KERNEL;
    if (locate(call, base, address, &place) && is_layer(&place) && sees_same_files(call)) {
        if (is_empty(&place))
            result = unlinkat(place.parent, place.name, AT_REMOVEDIR) < 0 ? -errno : 0;
        else
            result = -ENOTEMPTY;
    }
    close_fd(&place.parent);
    return result;
}

static bool lies_within(int folder, const struct stat *outer)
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

/* The copy gets its name only when it is whole. */
static int move_by_copy(const struct place *from, const struct place *to, unsigned flags)
{
    char name[32] = ".reins-move-";
    random_hex(name + strlen(name), 12);
    if (lies_within(to->parent, &from->entry))
        return -EINVAL;
    if (faccessat(from->parent, ".", W_OK, 0) < 0 || mkdirat(to->parent, name, 0700) < 0)
        return -errno;
    int staging = openat(to->parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    int result = file_copy_entry(from->parent, staging, from->name) < 0
                     ? -errno
                     : rename_at(staging, from->name, to->parent, to->name, flags);
    close_fd(&staging);
    folder_remove_at(to->parent, name);
    return result == 0 && folder_remove_at(from->parent, from->name) < 0 ? -errno : result;
}

static int move(const struct place *from, const struct place *to, unsigned flags)
{
    bool replaces_layer = !flags && is_layer(to) && !is_same(&from->entry, &to->entry);
    if (!from->entry.st_mode)
        return -ENOENT;
    if (replaces_layer && S_ISDIR(from->entry.st_mode) && !is_empty(to))
        return -ENOTEMPTY;
    int result = rename_at(from->parent, from->name, to->parent, to->name, flags);
    if (result == 0 && (is_layer(from) || (flags & EXCHANGE && is_layer(to))))
        file_create_at(layers.storage, BOX_LAYER_MOVED, 0644, "", 0);
    return result == -EXDEV && !(flags & ~NO_REPLACE) ? move_by_copy(from, to, flags) : result;
}

static bool needs_help(const struct place *from, const struct place *to)
{
    if (!S_ISDIR(from->entry.st_mode) && from->folder.st_dev == to->folder.st_dev)
        return false;
    return is_in_layer(&from->folder) || is_in_layer(&to->folder) || is_layer(from) || is_layer(to);
}

/* `arguments` are those of renameat. */
static int rename_entry(const struct trapped_call *call, const uint64_t *arguments, unsigned flags)
{
    struct place from = {.parent = -1}, to = {.parent = -1};
    int result = CALL_TO_KERNEL;
    if (locate(call, (int)arguments[0], arguments[1], &from) &&
        locate(call, (int)arguments[2], arguments[3], &to) && needs_help(&from, &to) &&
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
