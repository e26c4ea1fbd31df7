#include "vm/box/box_cgroup.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"

#define RECORD "cgroups"
#define PERIOD_US 100000 /* the kernel's default */
#define PIDS_MAX 4194304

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
            found = xstrdup(streq(path + 1, "/") ? "" : path + 1);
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

int64_t cgroup_read_limit(const char *group, const char *name)
{
    struct buf text = {0};
    char *path = path_join(group, name);
    file_read_at(AT_FDCWD, path, 0, KIB, &text);
    int64_t limit = strtoll(buf_text(&text), NULL, 10);
    buf_release(&text);
    free(path);
    /* With no limit a file says max, -1 or a number near 2^63. */
    return limit > 0 && limit < INT64_MAX / 2 ? limit : 0;
}

/* Takes `group`. The limit of each group above it holds too. */
static int64_t lowest_limit(char *group, const char *name, int64_t lowest)
{
    while (starts_with(group, CGROUP_MOUNTS)) {
        int64_t limit = cgroup_read_limit(group, name);
        if (limit)
            lowest = MIN(lowest, limit);
        *strrchr(group, '/') = '\0';
    }
    free(group);
    return lowest;
}

int64_t cgroup_default_memory(void)
{
    struct sysinfo machine = {0};
    sysinfo(&machine);
    int64_t bytes = (int64_t)machine.totalram * machine.mem_unit;
    char *own = own_group("memory");
    if (own)
        bytes =
            lowest_limit(xformat(CGROUP_MOUNTS "/memory%s", own), "memory.limit_in_bytes", bytes);
    else if ((own = own_group("")))
        bytes = lowest_limit(xformat(CGROUP_MOUNTS "%s", own), "memory.max", bytes);
    free(own);
    return bytes / 2 / (int64_t)MIB * (int64_t)MIB;
}

/* The folder in which a group with this controller can be made, or NULL. */
static char *find_parent(const char *controller)
{
    char *own = own_group(controller), *folder = NULL;
    if (own) {
        folder = xformat(CGROUP_MOUNTS "/%s%s", controller, own);
    } else if ((own = own_group(""))) {
        /* In version 2, only a group with no process of its own can hand controllers down. */
        folder = xformat(CGROUP_MOUNTS "%s", own);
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
static int limit_memory(const char *group, int64_t bytes)
{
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
    return put(group, "pids.max", MIN(count, PIDS_MAX));
}

static int limit_cpus(const char *group, int64_t count)
{
    if (allows(group, "cpu.max", F_OK))
        return put(group, "cpu.max", count * PERIOD_US);
    /* Version 1 refuses more than the parent has, and then the parent's limit holds. */
    return put(group, "cpu.cfs_quota_us", count * PERIOD_US) < 0 && errno != EINVAL ? -1 : 0;
}

static int set_limit(const char *group, const char *controller, int64_t amount)
{
    if (streq(controller, "memory"))
        return limit_memory(group, amount);
    return streq(controller, "pids") ? limit_processes(group, amount) : limit_cpus(group, amount);
}

int cgroup_open_record(const char *folder)
{
    char *path = path_join(folder, RECORD);
    int fd = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    free(path);
    return fd;
}

static int add_to_record(const char *folder, const char *group)
{
    int fd = cgroup_open_record(folder);
    int result = fd < 0 || dprintf(fd, "%s\n", group) < 0 ? -1 : 0;
    close_fd(&fd);
    return result;
}

/* Version 1 can move the calling thread alone, which saves a wait of some 10 ms in the kernel. */
static int join(const char *group)
{
    return put(group, allows(group, "tasks", F_OK) ? "tasks" : "cgroup.procs", 0);
}

char *cgroup_enter(const char *folder, const char *controller, int64_t amount)
{
    char *parent = find_parent(controller);
    if (!parent)
        return NULL;
    /* With version 2, an earlier controller has moved this process already, and `parent` is the
     * same as it was then. With version 1, two controllers may share a hierarchy. */
    const char *name = path_name(folder);
    char *group = streq(path_name(parent), name) ? xstrdup(parent) : path_join(parent, name);
    if (add_to_record(folder, group) < 0 || (mkdir(group, 0755) < 0 && errno != EEXIST) ||
        set_limit(group, controller, amount) < 0 || join(group) < 0)
        string_set(&group, NULL);
    free(parent);
    return group;
}

/* The processes of a box that has ended may need a moment to leave. */
static int remove_group(const char *group)
{
    for (int tries = 0; rmdir(group) < 0 && errno != ENOENT; tries++) {
        if (errno != EBUSY || tries == 5000)
            return -1;
        poll(NULL, 0, 1);
    }
    return 0;
}

int cgroup_remove_recorded(int record, const char *folder, struct error *err)
{
    struct buf text = {0};
    struct list groups = {0};
    int result = 0;
    file_read_fd(record, 64 * KIB, &text);
    list_split(&groups, buf_text(&text), '\n');
    for (size_t i = 0; result == 0 && i < groups.count; i++)
        if (streq(path_name(groups.items[i]), path_name(folder)) &&
            remove_group(groups.items[i]) < 0)
            result = error_errno(err, "cannot remove the cgroup %s", groups.items[i]);
    list_release(&groups);
    buf_release(&text);
    return result;
}

int cgroup_remove(const char *folder, struct error *err)
{
    char *path = path_join(folder, RECORD);
    int record = open(path, O_RDONLY | O_CLOEXEC);
    int result = record < 0 ? 0 : cgroup_remove_recorded(record, folder, err);
    if (result == 0)
        unlink(path);
    close_fd(&record);
    free(path);
    return result;
}
