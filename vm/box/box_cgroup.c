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

#define RECORD_FILE "cgroups"
#define PERIOD_US 100000 /* the kernel's default */
#define MAX_PIDS 4194304

static bool can_access(const char *folder, const char *name, int how)
{
    char *path = path_join(folder, name);
    bool allowed = access(path, how) == 0;
    free(path);
    return allowed;
}

static void read_split(int folder, const char *path, char separator, struct list *pieces)
{
    struct buf text = {0};
    file_read_at(folder, path, 0, 64 * KIB, &text);
    buf_trim(&text);
    list_split(pieces, buf_text(&text), separator);
    buf_release(&text);
}

/* Returns this process's cgroup for a controller, or NULL. The lines of /proc/self/cgroup look like
 * "4:cpu,cpuacct:/path". The line for v2 names no controller, so "" finds it. */
static char *own_group(const char *controller)
{
    struct list lines = {0};
    char *found = NULL, *wanted = xformat(",%s,", controller);
    read_split(AT_FDCWD, "/proc/self/cgroup", '\n', &lines);
    for (size_t i = 0; !found && i < lines.count; i++) {
        char *names = strchr(lines.items[i], ':'), *path = names ? strstr(names, ":/") : NULL;
        if (!path)
            continue;
        *names = ',';
        *path = ',';
        if (memmem(names, (size_t)(path + 1 - names), wanted, strlen(wanted)))
            found = xstrdup(streq(path + 1, "/") ? "" : path + 1);
    }
    list_release(&lines);
    free(wanted);
    return found;
}

static bool delegates(const char *folder, const char *controller)
{
    struct list controllers = {0};
    char *path = path_join(folder, "cgroup.subtree_control");
    read_split(AT_FDCWD, path, ' ', &controllers);
    bool enabled = list_has(&controllers, controller);
    list_release(&controllers);
    free(path);
    return enabled;
}

int64_t box_cgroup_read_limit(const char *group, const char *name)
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

/* Returns the lowest limit of `group` and its ancestors, which all apply. Takes ownership of
 * `group`. */
static int64_t lowest_limit(char *group, const char *name, int64_t lowest)
{
    while (starts_with(group, CGROUP_MOUNTS)) {
        int64_t limit = box_cgroup_read_limit(group, name);
        if (limit)
            lowest = MIN(lowest, limit);
        *strrchr(group, '/') = '\0';
    }
    free(group);
    return lowest;
}

int64_t box_cgroup_default_memory(void)
{
    struct sysinfo machine = {0};
    sysinfo(&machine);
    int64_t bytes = (int64_t)machine.totalram * machine.mem_unit;
    char *own = own_group("memory");
    if (own) {
        bytes =
            lowest_limit(xformat(CGROUP_MOUNTS "/memory%s", own), "memory.limit_in_bytes", bytes);
    } else {
        own = own_group("");
        if (own)
            bytes = lowest_limit(xformat(CGROUP_MOUNTS "%s", own), "memory.max", bytes);
    }
    free(own);
    return bytes / 2 / (int64_t)MIB * (int64_t)MIB;
}

/* Returns the cgroup in which this user can create a child with this controller, or NULL. */
static char *find_parent(const char *controller)
{
    char *own = own_group(controller), *folder = NULL;
    if (own) {
        folder = xformat(CGROUP_MOUNTS "/%s%s", controller, own);
    } else if ((own = own_group(""))) {
        /* In v2, only a cgroup that has no processes can enable controllers for its children. */
        folder = xformat(CGROUP_MOUNTS "%s", own);
        if (*own && !delegates(folder, controller))
            *strrchr(folder, '/') = '\0';
        if (!delegates(folder, controller))
            string_set(&folder, NULL);
    }
    if (folder && (!can_access(folder, ".", W_OK) || !can_access(folder, "cgroup.procs", W_OK)))
        string_set(&folder, NULL);
    free(own);
    return folder;
}

static int write_number(const char *group, const char *name, int64_t number)
{
    char *path = path_join(group, name);
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    int result = fd < 0 || dprintf(fd, "%lld", (long long)number) < 0 ? -1 : 0;
    close_fd(&fd);
    free(path);
    return result;
}

/* Errors on the swap files are ignored, because they are missing if swap accounting is off. */
static int limit_memory(const char *group, int64_t bytes)
{
    if (can_access(group, "memory.max", F_OK)) {
        write_number(group, "memory.swap.max", 0);
        return write_number(group, "memory.max", bytes);
    }
    if (write_number(group, "memory.limit_in_bytes", bytes) < 0)
        return -1;
    write_number(group, "memory.memsw.limit_in_bytes", bytes);
    return 0;
}

static int limit_processes(const char *group, int64_t count)
{
    return write_number(group, "pids.max", MIN(count, MAX_PIDS));
}

static int limit_cpus(const char *group, int64_t count)
{
    if (can_access(group, "cpu.max", F_OK))
        return write_number(group, "cpu.max", count * PERIOD_US);
    /* v1 refuses a quota above the parent's with EINVAL. The parent's lower limit then applies. */
    return write_number(group, "cpu.cfs_quota_us", count * PERIOD_US) < 0 && errno != EINVAL ? -1
                                                                                             : 0;
}

static int set_limit(const char *group, const char *controller, int64_t amount)
{
    if (streq(controller, "memory"))
        return limit_memory(group, amount);
    return streq(controller, "pids") ? limit_processes(group, amount) : limit_cpus(group, amount);
}

int box_cgroup_open_record(const char *folder)
{
    char *path = path_join(folder, RECORD_FILE);
    int fd = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    free(path);
    return fd;
}

static int add_to_record(const char *folder, const char *group)
{
    int fd = box_cgroup_open_record(folder);
    int result = fd < 0 || dprintf(fd, "%s\n", group) < 0 ? -1 : 0;
    close_fd(&fd);
    return result;
}

/* v1 can move just the calling thread through "tasks", which avoids a wait of about 10 ms in the
 * kernel. */
static int join_group(const char *group)
{
    return write_number(group, can_access(group, "tasks", F_OK) ? "tasks" : "cgroup.procs", 0);
}

char *box_cgroup_enter(const char *folder, const char *controller, int64_t amount)
{
    char *parent = find_parent(controller);
    if (!parent)
        return NULL;
    /* The process may already be in the cgroup because of an earlier controller: v2 has a single
     * hierarchy, and in v1 two controllers may share one. */
    const char *name = path_name(folder);
    char *group = streq(path_name(parent), name) ? xstrdup(parent) : path_join(parent, name);
    if (add_to_record(folder, group) < 0 || (mkdir(group, 0755) < 0 && errno != EEXIST) ||
        set_limit(group, controller, amount) < 0 || join_group(group) < 0)
        string_set(&group, NULL);
    free(parent);
    return group;
}

/* Retries for up to 5 s, because the processes of a sandbox take a moment to leave after it
 * exits. */
static int remove_group(const char *group)
{
    for (int tries = 0; rmdir(group) < 0 && errno != ENOENT; tries++) {
        if (errno != EBUSY || tries == 5000)
            return -1;
        poll(NULL, 0, 1);
    }
    return 0;
}

int box_cgroup_remove_recorded(int record, const char *folder, struct error *err)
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

int box_cgroup_remove(const char *folder, struct error *err)
{
    char *path = path_join(folder, RECORD_FILE);
    int record = open(path, O_RDONLY | O_CLOEXEC);
    int result = record < 0 ? 0 : box_cgroup_remove_recorded(record, folder, err);
    if (result == 0)
        unlink(path);
    close_fd(&record);
    free(path);
    return result;
}
