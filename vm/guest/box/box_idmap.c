#include "vm/guest/box/box_idmap.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"

/* From linux/mount.h; musl has no kernel headers. */
#define TREE_CLONE 1
#define MOVE_FROM_EMPTY_PATH 4
#define ATTRIBUTE_IDMAP 0x100000
struct mount_attributes {
    uint64_t set, clear, propagation, user_namespace;
};

static void map_range(struct buf *map, uint32_t from, uint32_t to, uint32_t count)
{
    if (count)
        buf_printf(map, "%u %u %u\n", from, to, count);
}

/* Writes an id map that swaps two ids. All others map to themselves, because overlayfs cannot copy
 * up a file with an unmapped id. */
static int write_map(pid_t pid, const char *name, uint32_t one, uint32_t other)
{
    uint32_t low = MIN(one, other), high = MAX(one, other);
    struct buf map = {0};
    map_range(&map, 0, 0, low);
    map_range(&map, low, high, 1);
    if (low != high) {
        map_range(&map, low + 1, low + 1, high - low - 1);
        map_range(&map, high, low, 1);
    }
    map_range(&map, high + 1, high + 1, UINT32_MAX - high - 1);
    char *path = xformat("/proc/%d/%s", pid, name);
    int fd = open(path, O_WRONLY | O_CLOEXEC), result = file_write_all(fd, map.data, map.size);
    close_fd(&fd);
    free(path);
    buf_release(&map);
    return result;
}

/* Returns a descriptor of a new user namespace, or -1. Creating one takes a temporary process. */
static int make_namespace(const struct stat *owner, uid_t user)
{
    char path[48];
    int users = -1;
    pid_t pid = (pid_t)syscall(SYS_clone, CLONE_NEWUSER | SIGCHLD, 0, 0, 0, 0);
    if (pid == 0)
        _exit(pause());
    if (pid < 0)
        return -1;
    snprintf(path, sizeof path, "/proc/%d/ns/user", pid);
    if (write_map(pid, "uid_map", owner->st_uid, user) == 0 &&
        write_map(pid, "gid_map", owner->st_gid, user) == 0)
        users = open(path, O_RDONLY | O_CLOEXEC);
    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);
    return users;
}

/* The last namespace is cached, because all layers nearly always have the same owner. */
static int namespace_for(const struct stat *owner, uid_t user)
{
    static int users = -1;
    static struct stat last;
    if (users < 0 || last.st_uid != owner->st_uid || last.st_gid != owner->st_gid) {
        close_fd(&users);
        users = make_namespace(owner, user);
        last = *owner;
    }
    return users;
}

int box_idmap(const char *path, const struct stat *owner, uid_t user)
{
    int users = namespace_for(owner, user);
    struct mount_attributes attributes = {.set = ATTRIBUTE_IDMAP,
                                          .user_namespace = (uint64_t)users};
    int tree = users < 0 ? -1 : (int)syscall(SYS_open_tree, AT_FDCWD, path, TREE_CLONE | O_CLOEXEC);
    bool is_mapped =
        tree >= 0 &&
        syscall(SYS_mount_setattr, tree, "", AT_EMPTY_PATH, &attributes, sizeof attributes) == 0 &&
        syscall(SYS_move_mount, tree, "", AT_FDCWD, path, MOVE_FROM_EMPTY_PATH) == 0;
    close_fd(&tree);
    return is_mapped ? 0 : -1;
}
