#include "vm/guest/limits/limits.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "vm/box/box_cgroup.h"
#include "vm/box/box_layout.h"
#include "vm/guest/box/box_filter.h"
#include "vm/guest/guest.h"
#include "vm/guest/limits/watchdog.h"

#define DEFAULT_FREE_DISK (2 * (int64_t)GIB)
/* Added to RLIMIT_NPROC where that also counts other sandboxes. It is then only a backstop for when
 * the watchdog is too slow. */
#define SHARED_PROCESSES 12288

enum { LIMITS_FD = 6, MEMORY_EVENTS_FD, PROCESS_EVENTS_FD };

static struct limits limits;

static int64_t next_number(char **at)
{
    int64_t number = strtoll(*at, at, 10);
    *at += **at == ',';
    return number;
}

static void parse_limits(const char *requested)
{
    char *at = (char *)requested;
    limits.memory = next_number(&at) * (int64_t)MIB;
    limits.processes = next_number(&at);
    limits.cpus = next_number(&at);
    limits.free_disk = next_number(&at) * (int64_t)MIB;
    limits.has_filter = next_number(&at);
    limits.memory_events = -1;
    limits.process_events = -1;
    if (!limits.memory)
        limits.memory = box_cgroup_default_memory();
}

static int open_in(const char *group, const char *name)
{
    char *path = path_join(group, name);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    free(path);
    return fd;
}

static void use_memory_group(const char *group)
{
    limits.memory_by = BY_CGROUP;
    limits.memory_events = open_in(group, "memory.events");
    if (limits.memory_events < 0)
        limits.memory_events = open_in(group, "memory.oom_control");
}

static void use_process_group(const char *group)
{
    limits.processes_by = BY_CGROUP;
    limits.process_events = open_in(group, "pids.events");
}

/* Since Linux 5.14, RLIMIT_NPROC is counted per user namespace. A sandbox that root starts has
 * none. */
static bool counts_own_processes(void)
{
    struct utsname system;
    return geteuid() != 0 && uname(&system) == 0 && strverscmp(system.release, "5.14") >= 0;
}

static void enter_groups(const char *folder)
{
    char *memory = box_cgroup_enter(folder, "memory", limits.memory);
    char *processes = box_cgroup_enter(folder, "pids", limits.processes);
    char *cpus = limits.cpus ? box_cgroup_enter(folder, "cpu", limits.cpus) : NULL;
    if (memory)
        use_memory_group(memory);
    if (processes)
        use_process_group(processes);
    else if (counts_own_processes())
        limits.processes_by = BY_RLIMIT;
    limits.cpus_enforced = cpus != NULL;
    free(memory);
    free(processes);
    free(cpus);
}

/* If root writes the score, the kernel also refuses any lower value from then on. */
static int raise_oom_score(void)
{
    int fd = open("/proc/self/oom_score_adj", O_RDWR | O_CLOEXEC);
    char score[16] = "";
    int result = read(fd, score, sizeof score - 1) < 0 ? -1 : 0;
    if (result == 0 && strtol(score, NULL, 10) < SANDBOX_OOM_SCORE)
        result = dprintf(fd, "%d", SANDBOX_OOM_SCORE) < 0 ? -1 : 0;
    close_fd(&fd);
    return result;
}

/* Writes the limits to a pipe, and moves it and the counters to fixed descriptors that survive an
 * exec. */
static int pass_across_exec(void)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    int fds[] = {ends[0], limits.memory_events, limits.process_events};
    if (limits.memory_events >= 0)
        limits.memory_events = MEMORY_EVENTS_FD;
    if (limits.process_events >= 0)
        limits.process_events = PROCESS_EVENTS_FD;
    int result = file_write_all(ends[1], &limits, sizeof limits);
    for (size_t i = 0; i < COUNT(fds); i++)
        fds[i] = fcntl(fds[i], F_DUPFD_CLOEXEC, PROCESS_EVENTS_FD + 1);
    for (size_t i = 0; i < COUNT(fds); i++)
        dup2(fds[i], LIMITS_FD + (int)i);
    return result;
}

int limits_enter(const char *folder, const char *requested)
{
    parse_limits(requested);
    enter_groups(folder);
    if (raise_oom_score() < 0)
        return -1;
    return pass_across_exec();
}

/* Waits for the sandbox to exit and removes its cgroups, even if no reins process ever returns. */
static _Noreturn void clean_up_after(pid_t box, const char *folder, int record, char **arguments)
{
    /* Erase the command line, or a process list would show the sandbox twice. */
    memset(program_invocation_name, 0, strlen(program_invocation_name));
    for (; *arguments; arguments++)
        memset(*arguments, 0, strlen(*arguments));
    for (int fd = 0; fd < record; fd++)
        close(fd);
    waitpid(box, NULL, 0);
    _exit(box_cgroup_remove_recorded(record, folder, &(struct error){0}) < 0);
}

int limits_main(char **arguments)
{
    char *folder = getcwd(NULL, 0);
    int record = folder ? box_cgroup_open_record(folder) : -1;
    pid_t box = record < 0 ? -1 : fork();
    if (box > 0)
        clean_up_after(box, folder, record, arguments);
    bool entered = box == 0 && limits_enter(folder, arguments[0]) == 0;
    free(folder);
    if (entered)
        execvp(arguments[1], arguments + 1);
    fprintf(stderr, "cannot %s: %s\n", entered ? "run bwrap" : "set the limits", strerror(errno));
    return 1;
}

static void choose_free_disk(const char *path)
{
    struct statvfs disk;
    if (!limits.free_disk && statvfs(path, &disk) == 0)
        limits.free_disk = MIN(DEFAULT_FREE_DISK, (int64_t)(disk.f_blocks * disk.f_frsize / 10));
}

int limits_watch(uid_t user, const char *disk)
{
    if (read(LIMITS_FD, &limits, sizeof limits) != sizeof limits)
        return -1;
    close(LIMITS_FD);
    fcntl(limits.memory_events, F_SETFD, FD_CLOEXEC);
    fcntl(limits.process_events, F_SETFD, FD_CLOEXEC);
    choose_free_disk(disk);
    return watchdog_start(&limits, disk, &user);
}

static int limit_process_count(void)
{
    struct rlimit limit;
    if (limits.processes_by == BY_CGROUP)
        return 0;
    if (getrlimit(RLIMIT_NPROC, &limit) < 0)
        return -1;
    int64_t count = limits.processes + (limits.processes_by == BY_RLIMIT ? 0 : SHARED_PROCESSES);
    limit.rlim_max = MIN(limit.rlim_max, (rlim_t)count);
    limit.rlim_cur = limit.rlim_max;
    return setrlimit(RLIMIT_NPROC, &limit);
}

static int install_filter(const struct filter_program *filter)
{
    return (int)syscall(SYS_seccomp, SET_MODE_FILTER, SPEC_ALLOW, filter);
}

/* Writes the description of the limits that `reins check` shows. */
static void write_description(const char *folder)
{
    static const char *const mechanisms[] = {"watchdog", "rlimit", "cgroup"};
    struct buf text = {0};
    char *path = path_join(folder, BOX_LIMITS_FILE);
    buf_printf(&text, "; memory_mb %lld holds (%s); processes %lld holds (%s)",
               (long long)(limits.memory / (int64_t)MIB), mechanisms[limits.memory_by],
               (long long)limits.processes, mechanisms[limits.processes_by]);
    if (limits.cpus)
        buf_printf(&text, "; cpus %lld %s", (long long)limits.cpus,
                   limits.cpus_enforced ? "holds (cgroup)"
                                        : "does not hold (no cgroup can be made)");
    buf_printf(&text,
               "; min_free_disk_mb %lld holds (watchdog); commands have oom_score_adj %s; %s",
               (long long)(limits.free_disk / (int64_t)MIB), COMMAND_OOM_SCORE,
               limits.has_filter ? "a seccomp filter holds"
                                 : "the seccomp filter is left to \"engine_args\"");
    unlink(path);
    file_create_at(AT_FDCWD, path, 0644, text.data, text.size);
    buf_release(&text);
    free(path);
}

int limits_seal(void)
{
    write_description(BOX_JOB);
    if (limit_process_count() < 0 || install_filter(&watchdog_filter) < 0)
        return -1;
    return install_filter(&box_filter);
}

/* An engine only warns if it cannot set a limit, so the real limits are read from the cgroups. */
static void find_engine_groups(void)
{
    bool is_version_1 = access(CGROUP_MOUNTS "/cgroup.controllers", F_OK) < 0;
    const char *memory = is_version_1 ? CGROUP_MOUNTS "/memory" : CGROUP_MOUNTS;
    const char *pids = is_version_1 ? CGROUP_MOUNTS "/pids" : CGROUP_MOUNTS;
    int64_t bytes =
        box_cgroup_read_limit(memory, is_version_1 ? "memory.limit_in_bytes" : "memory.max");
    int64_t count = box_cgroup_read_limit(pids, "pids.max");
    if (bytes) {
        limits.memory = bytes;
        use_memory_group(memory);
    }
    if (count) {
        limits.processes = count;
        use_process_group(pids);
    }
    limits.cpus_enforced =
        box_cgroup_read_limit(CGROUP_MOUNTS, is_version_1 ? "cpu/cpu.cfs_quota_us" : "cpu.max");
}

int limits_start_in_container(const char *requested)
{
    parse_limits(requested);
    find_engine_groups();
    choose_free_disk(guest.workspace);
    write_description(guest.folder);
    if (watchdog_start(&limits, guest.workspace, NULL) < 0)
        return -1;
    /* The filter is needed because Podman's own allows namespaces and keyrings. */
    return limits.has_filter ? install_filter(&box_filter) : 0;
}
