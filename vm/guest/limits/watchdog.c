#include "vm/guest/limits/watchdog.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "vm/guest/guest.h"
#include "vm/guest/limits/disk_floor.h"
#include "vm/guest/limits/limit_notes.h"
#include "vm/guest/limits/usage_memory.h"

#define MIN_INTERVAL_S 0.01
#define MAX_INTERVAL_S 1.0
/* The fastest that each resource can be consumed, per second. These set the time to the next
 * check. */
#define MEMORY_RATE (8.0 * GIB)
#define DISK_RATE (4.0 * GIB)
#define PROCESS_RATE 8000.0
/* How long the sandbox may stay at its process limit, and how long a killed command may take to
 * exit. */
#define GRACE_S 1.0

#define MEMORY_NOTE "the sandbox hit its memory limit of %lld MB (memory_mb)"
#define PROCESS_NOTE "the sandbox hit its limit of %lld processes and threads (processes)"
#define DISK_NOTE "the sandbox hit its disk limit: %lld MB must stay free (min_free_disk_mb)"
#define KILLED ", so the command that used most was killed"

static struct {
    const struct limits *limits;
    const uid_t *user;
    pthread_barrier_t started;
    int listener, start_error;
    int64_t oom_kills, refused_forks; /* the cgroups' counters, as last read */
    double out_of_processes_since;    /* 0 while below the limit */
    double killed_for_memory_at;
    /* `tasks` is from the last check, `last_pid` from the last command's exit. */
    int64_t tasks, last_pid;
} watchdog;

static long long megabytes(int64_t bytes)
{
    return bytes / (int64_t)MIB;
}

/* The whole process group is killed in one call, so that it cannot escape by forking. */
static void kill_process(const struct process_usage *process)
{
    if (process->is_command)
        kill(-process->session, SIGKILL);
    if (process->pid != 1 && process->pid != getpid())
        kill(process->pid, SIGKILL);
}

static void kill_command(const struct usage *usage, pid_t session)
{
    for (size_t i = 0; session && i < usage->count; i++)
        if (usage->items[i].session == session)
            kill_process(&usage->items[i]);
}

/* Without `only_commands` this kills the guest too, and the job gets a new one. */
static void kill_all(const struct usage *usage, bool only_commands)
{
    for (size_t i = 0; i < usage->count; i++)
        if (usage->items[i].is_command || !only_commands)
            kill_process(&usage->items[i]);
}

/* Shared memory outlives the process that filled it, and could leave no memory for a command to
 * remove it. */
static bool clear_shared_memory(pid_t session)
{
    bool cleared = usage_memory_clear_shared(watchdog.limits->memory / 2);
    if (cleared)
        limit_notes_add(session, "/dev/shm and shared memory took most of it, and were emptied");
    return cleared;
}

static bool has_risen(int counter, const char *label, int64_t *last)
{
    char text[512] = "";
    if (counter < 0 || pread(counter, text, sizeof text - 1, 0) < 0)
        return false;
    int64_t before = *last;
    *last = usage_number(text, label);
    return *last > before;
}

static void note_refused_fork(pid_t session)
{
    limit_notes_add(session, PROCESS_NOTE ", so no more could be started",
                    (long long)watchdog.limits->processes);
}

static void check_cgroups(void)
{
    const struct limits *limits = watchdog.limits;
    if (has_risen(limits->memory_events, "\noom_kill ", &watchdog.oom_kills)) {
        limit_notes_add(0, MEMORY_NOTE ", so its largest process was killed",
                        megabytes(limits->memory));
        clear_shared_memory(0);
    }
    if (has_risen(limits->process_events, "max ", &watchdog.refused_forks))
        note_refused_fork(0);
}

/* Each check_ function below returns the shortest time, in seconds, in which its limit could be
 * reached. */
static double check_memory(struct usage *usage)
{
    int64_t limit = watchdog.limits->memory, amount;
    if (watchdog.limits->memory_by == BY_CGROUP)
        return MAX_INTERVAL_S;
    int64_t headroom = limit - usage_memory(usage, limit);
    if (headroom >= 0)
        return (double)headroom / MEMORY_RATE;
    pid_t session = usage_largest(usage, USED_MEMORY, &amount);
    /* The memory of the last killed command may not be freed yet, so do not blame a small
     * command. */
    if (amount < limit / 8 && clock_steady() < watchdog.killed_for_memory_at + GRACE_S)
        return 0;
    bool is_spread = amount < limit / 8 && usage_total(usage, USED_MEMORY) > limit / 2;
    const char *outcome = KILLED;
    if (amount < limit / 8 && !is_spread) {
        /* The memory is in files, and the kernel does not say who wrote them. */
        session = usage_newest(usage);
        outcome = session ? ", so the newest command was killed" : "";
    }
    limit_notes_add(session, MEMORY_NOTE "%s", megabytes(limit), outcome);
    kill_command(usage, session);
    if (!clear_shared_memory(session) && (is_spread || !session))
        kill_all(usage, session != 0);
    watchdog.killed_for_memory_at = clock_steady();
    return 0;
}

/* If the kernel enforces the limit, a command may cope with failed forks. One that keeps the
 * sandbox at the limit is still killed, because no other command could start. */
static double check_processes(const struct usage *usage)
{
    int64_t limit = watchdog.limits->processes, amount;
    bool kernel_enforces = watchdog.limits->processes_by != BY_WATCHDOG;
    watchdog.tasks = usage_total(usage, USED_TASKS);
    /* The margin allows for short-lived processes that the count misses. */
    int64_t headroom = limit - watchdog.tasks - (kernel_enforces ? 2 + limit / 64 : 0);
    if (headroom >= 0) {
        watchdog.out_of_processes_since = 0;
        return (double)headroom / PROCESS_RATE;
    }
    pid_t session = usage_largest(usage, USED_TASKS, &amount);
    if (!watchdog.out_of_processes_since)
        watchdog.out_of_processes_since = clock_steady();
    if (watchdog.limits->processes_by == BY_RLIMIT && watchdog.tasks >= limit)
        note_refused_fork(session);
    if (kernel_enforces && clock_steady() < watchdog.out_of_processes_since + GRACE_S)
        return 0;
    limit_notes_add(session, PROCESS_NOTE KILLED, (long long)limit);
    if (amount < limit / 8)
        kill_all(usage, session != 0);
    kill_command(usage, session);
    watchdog.out_of_processes_since = 0;
    return 0;
}

/* `ended` is the session of the command that has just exited, or 0. */
static double check_disk(const struct usage *usage, pid_t ended)
{
    pid_t writer;
    if (disk_floor_is_exceeded(usage, &writer)) {
        if (!writer && !ended)
            writer = usage_newest(usage);
        limit_notes_add(writer, DISK_NOTE "%s. Remove files before you write more",
                        megabytes(watchdog.limits->free_disk),
                        writer ? ", so the command that was writing was killed" : "");
        kill_command(usage, writer);
    }
    return (double)disk_floor_headroom() / DISK_RATE;
}

/* Unless root started the sandbox, a process can lower its OOM score. This raises it again, or
 * kills the process if that fails. */
static void restore_oom_score(const struct process_usage *process, struct buf *text)
{
    char path[48];
    if (process->has_ended || !usage_read_file(process->pid, "oom_score_adj", text) ||
        strtol(buf_text(text), NULL, 10) >= SANDBOX_OOM_SCORE)
        return;
    snprintf(path, sizeof path, "/proc/%d/oom_score_adj", process->pid);
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd >= 0) {
        file_write_all(fd, COMMAND_OOM_SCORE, strlen(COMMAND_OOM_SCORE));
    } else if (errno == EACCES && process->session > 1) {
        limit_notes_add(process->session, "a process lowered its oom_score_adj, and was killed");
        kill(process->pid, SIGKILL);
    }
    close_fd(&fd);
}

/* Checks all limits, and returns the time of the next check on the steady clock. */
static double check_all(pid_t ended)
{
    struct usage usage = {0};
    struct buf text = {0};
    double began = clock_steady();
    usage_read(&usage);
    double processes_s = check_processes(&usage), memory_s = check_memory(&usage);
    double disk_s = check_disk(&usage, ended);
    for (size_t i = 0; i < usage.count; i++)
        restore_oom_score(&usage.items[i], &text);
    buf_release(&text);
    usage_release(&usage);
    double now = clock_steady(), pause_s = MIN(MIN(processes_s, memory_s), disk_s);
    /* Pause at least as long as the check took, so that it uses at most half a core, but never
     * longer than MAX_INTERVAL_S. */
    return now + MIN(MAX(pause_s, MAX(MIN_INTERVAL_S, now - began)), MAX_INTERVAL_S);
}

/* The kernel does not count the forks that RLIMIT_NPROC refuses, and a periodic check may miss
 * them. So a fork error in a command's output is believed if the command started enough
 * processes. */
static void check_forks(const struct limit_query *query)
{
    struct buf text = {0};
    if (watchdog.limits->processes_by != BY_RLIMIT)
        return;
    file_read_at(AT_FDCWD, "/proc/loadavg", 0, KIB, &text);
    const char *last_word = strrchr(buf_text(&text), ' ');
    int64_t last_pid = last_word ? strtoll(last_word, NULL, 10) : 0;
    int64_t started = llabs(last_pid - watchdog.last_pid);
    if (query->fork_failed && started + watchdog.tasks >= watchdog.limits->processes - 2)
        note_refused_fork(query->session);
    watchdog.last_pid = last_pid;
    buf_release(&text);
}

static void answer_daemon(void)
{
    struct limit_request request;
    if (!limit_notes_receive(watchdog.listener, &request))
        return;
    check_forks(&request.query);
    if (disk_floor_headroom() < 0)
        check_all(request.query.session);
    limit_notes_answer(watchdog.listener, &request);
}

static void *watchdog_thread(void *unused)
{
    if (watchdog.user && drop_privileges(*watchdog.user) < 0)
        watchdog.start_error = errno;
    pthread_barrier_wait(&watchdog.started);
    for (double next = clock_steady() + MIN_INTERVAL_S; !watchdog.start_error;) {
        struct pollfd listener_poll = {watchdog.listener, POLLIN, 0};
        poll(&listener_poll, 1, (int)(MAX(next - clock_steady(), 0) * 1000 + 1));
        check_cgroups();
        if (listener_poll.revents)
            answer_daemon();
        if (clock_steady() >= next)
            next = check_all(0);
    }
    return unused;
}

int watchdog_start(const struct limits *limits, const char *disk, const uid_t *user)
{
    pthread_t thread;
    sigset_t all, before;
    watchdog.limits = limits;
    watchdog.user = user;
    if ((watchdog.listener = limit_notes_listen()) < 0)
        return -1;
    has_risen(limits->memory_events, "\noom_kill ", &watchdog.oom_kills);
    has_risen(limits->process_events, "max ", &watchdog.refused_forks);
    if (limits->memory_by != BY_CGROUP)
        usage_memory_start();
    disk_floor_start(disk, limits->free_disk);
    pthread_barrier_init(&watchdog.started, NULL, 2);
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    int failure = pthread_create(&thread, NULL, watchdog_thread, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!failure)
        pthread_barrier_wait(&watchdog.started);
    errno = failure ? failure : watchdog.start_error;
    return errno ? -1 : 0;
}
