#include "vm/drivers/cgroup.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"

#define MOUNTS "/sys/fs/cgroup"
#define REMEMBERED "cgroups"
#define PERIOD_US 100000 /* the kernel's default */
#define PIDS_MOST 4194304

static bool allows(const char *folder, const char *name, int how)
{
    char *path = path_join(folder, name);
    bool allowed = access(path, how) == 0;
    free(path);
    return allowed;
}

static void read_pieces(int folder, const char *path, char separator, struct list *pieces)
{
    struct buf text = {0};
    file_read_at(folder, path, 0, 64 * KIB, &text);
    buf_trim(&text);
    list_split(pieces, buf_text(&text), separator);
    buf_release(&text);
}

/* Lines look like "4:cpu,cpuacct:/path". That of version 2 names no controller. */
static char *own_group(const char *controller)
{
    struct list lines = {0};
    char *found = NULL, *wanted = xformat(",%s,", controller);
    read_pieces(AT_FDCWD, "/proc/self/cgroup", '\n', &lines);
    for (size_t i = 0; !found && i < lines.count; i++) {
        char *names = strchr(lines.items[i], ':'), *path = names ? strstr(names, ":/") : NULL;
        if (!path)
            continue;
        *names = *path = ',';
        if (memmem(names, (size_t)(path + 1 - names), wanted, strlen(wanted)))
            found = xstrdup(same(path + 1, "/") ? "" : path + 1);
    }
    list_release(&lines);
    free(wanted);
    return found;
}

static bool hands_down(const char *folder, const char *controller)
{
    struct list controllers = {0};
    char *path = path_join(folder, "cgroup.subtree_control");
    read_pieces(AT_FDCWD, path, ' ', &controllers);
    bool handed = list_has(&controllers, controller);
    list_release(&controllers);
    free(path);
    return handed;
}

char *cgroup_parent(const char *controller)
{
    char *own = own_group(controller), *folder = NULL;
    if (own) {
        folder = xformat(MOUNTS "/%s%s", controller, own);
    } else if ((own = own_group(""))) {
        /* In version 2, only a group with no process of its own can hand controllers down. */
        folder = xformat(MOUNTS "%s", own);
        if (*own && !hands_down(folder, controller))
            *strrchr(folder, '/') = '\0';
        if (!hands_down(folder, controller))
            string_set(&folder, NULL);
    }
    if (folder && (!allows(folder, ".", W_OK) || !allows(folder, "cgroup.procs", W_OK)))
        string_set(&folder, NULL);
    free(own);
    return folder;
}

static int put(const char *group, const char *name, int64_t number)
{
    char *path = path_join(group, name);
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    int result = fd < 0 || dprintf(fd, "%lld", (long long)number) < 0 ? -1 : 0;
    close_fd(&fd);
    free(path);
    return result;
}

/* The files on swap are missing where the kernel does not count it. */
static int limit_memory(const char *group, int64_t megabytes)
{
    int64_t bytes = megabytes * (int64_t)MIB;
    if (allows(group, "memory.max", F_OK)) {
        put(group, "memory.swap.max", 0);
        return put(group, "memory.max", bytes);
    }
    if (put(group, "memory.limit_in_bytes", bytes) < 0)
        return -1;
    put(group, "memory.memsw.limit_in_bytes", bytes);
    return 0;
}

static int limit_processes(const char *group, int64_t count)
{
    return put(group, "pids.max", MIN(count, PIDS_MOST));
}

static int limit_cpus(const char *group, int64_t count)
{
    if (allows(group, "cpu.max", F_OK))
        return put(group, "cpu.max", count * PERIOD_US);
    /* Version 1 refuses more than the parent has, and then the parent's limit holds. */
    return put(group, "cpu.cfs_quota_us", count * PERIOD_US) < 0 && errno != EINVAL ? -1 : 0;
}

static const struct {
    const char *key, *controller;
    int (*limit)(const char *group, int64_t amount);
} limits[] = {{"memory_mb", "memory", limit_memory},
              {"processes", "pids", limit_processes},
              {"cpus", "cpu", limit_cpus}};

static int join(const struct vm_folder *folder, const struct list *groups, struct error *err)
{
    pid_t id;
    int process = vm_folder_process(folder, &id), result = 0;
    if (process < 0)
        return error_set(err, ERR_GONE, NULL, "the VM has ended");
    for (size_t i = 0; result == 0 && i < groups->count; i++)
        if (put(groups->items[i], "cgroup.procs", id) < 0)
            result = error_errno(err, "cannot move the box to the cgroup %s", groups->items[i]);
    close_fd(&process);
    return result;
}

int cgroup_confine(const struct vm_folder *folder, const cJSON *settings, struct error *err)
{
    struct list groups = {0};
    struct buf remembered = {0};
    int result = 0;
    for (size_t i = 0; result == 0 && i < COUNT(limits); i++) {
        int64_t amount = json_count(settings, limits[i].key, 0);
        char *parent = amount ? cgroup_parent(limits[i].controller) : NULL;
        if (!parent)
            continue;
        char *group = path_join(parent, path_name(folder->path));
        list_add_once(&groups, group);
        buf_printf(&remembered, "%s\n", group);
        result = vm_folder_write(folder, REMEMBERED, 0600, remembered.data, err);
        if (result == 0 &&
            ((mkdir(group, 0755) < 0 && errno != EEXIST) || limits[i].limit(group, amount) < 0))
            result = error_errno(err, "cannot set \"%s\" in the cgroup %s", limits[i].key, group);
        free(group);
        free(parent);
    }
    if (result == 0 && groups.count)
        result = join(folder, &groups, err);
    list_release(&groups);
    buf_release(&remembered);
    return result;
}

/* The processes of a VM that ended by itself may need a moment to leave. */
static int remove_group(const char *group)
{
    for (int tries = 0; rmdir(group) < 0 && errno != ENOENT; tries++) {
        if (errno != EBUSY || tries == 500)
            return -1;
        poll(NULL, 0, 10);
    }
    return 0;
}

int cgroup_remove(const struct vm_folder *folder, struct error *err)
{
    struct list groups = {0};
    int result = 0;
    read_pieces(folder->fd, REMEMBERED, '\n', &groups);
    for (size_t i = 0; result == 0 && i < groups.count; i++)
        if (same(path_name(groups.items[i]), path_name(folder->path)) &&
            remove_group(groups.items[i]) < 0)
            result = error_errno(err, "cannot remove the cgroup %s", groups.items[i]);
    list_release(&groups);
    return result;
}
