#include "vm/guest/reaper.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"

/* Fields of /proc/PID/stat, counted from the state. */
enum field { STATE = 0, PARENT = 1, SESSION = 3, STARTED = 19 };

/* The descendants that reaper_stop_all found. A pid together with a start time identifies a process
 * even if pids are reused. */
static struct stopped_process {
    pid_t pid;
    long started;
    bool was_running;
} * stopped;
static size_t stopped_count;
static int64_t last_continued;

static long read_field(int process, enum field field)
{
    struct buf text = {0};
    long value = -1;
    /* The process name, in parentheses, may contain anything. The state and the numbers follow
     * it. */
    char *at = file_read_at(process, "stat", 0, 4 * KIB, &text) == 0 ? strrchr(buf_text(&text), ')')
                                                                     : NULL;
    if (at && strlen(at) > 3) {
        value = (unsigned char)at[2];
        at += 3;
        for (int i = 0; i < (int)field; i++)
            value = strtol(at, &at, 10);
    }
    buf_release(&text);
    return value;
}

/* Signals every process whose `field` equals `wanted`, and returns how many. The signal goes
 * through the same /proc descriptor that was checked, so it cannot hit a reused pid. */
static size_t signal_where(enum field field, pid_t wanted, int signal)
{
    struct list names = {0};
    size_t signalled = 0;
    int proc = open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    folder_list(proc, &names);
    for (size_t i = 0; i < names.count; i++) {
        pid_t pid = (pid_t)strtol(names.items[i], NULL, 10);
        int process =
            pid > 1 ? openat(proc, names.items[i], O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
        if (process >= 0 && read_field(process, field) == wanted)
            signalled += syscall(SYS_pidfd_send_signal, process, signal, NULL, 0) == 0 ||
                         (field == PARENT && kill(pid, signal) == 0);
        close_fd(&process);
    }
    close_fd(&proc);
    list_release(&names);
    return signalled;
}

void reaper_signal_session(pid_t leader, int signal)
{
    if (leader <= 1)
        return;
    kill(-leader, signal);
    /* Programs such as timeout move to a process group of their own. */
    signal_where(SESSION, leader, signal);
}

static bool is_stopped(long pid)
{
    for (size_t i = 0; i < stopped_count; i++)
        if (stopped[i].pid == pid)
            return true;
    return false;
}

static int open_process(pid_t pid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d", pid);
    return pid > 1 ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
}

static bool signal_process(int process, pid_t pid, int signal)
{
    return syscall(SYS_pidfd_send_signal, process, signal, NULL, 0) == 0 ||
           (errno == ENOSYS && kill(pid, signal) == 0);
}

static void stop_if_ours(pid_t pid)
{
    int process = is_stopped(pid) ? -1 : open_process(pid);
    long parent = process < 0 ? -1 : read_field(process, PARENT);
    if (parent == getpid() || is_stopped(parent))
        *PUSH(stopped, stopped_count) = (struct stopped_process){
            pid, read_field(process, STARTED),
            read_field(process, STATE) != 'T' && signal_process(process, pid, SIGSTOP)};
    close_fd(&process);
}

/* Parents are stopped first, so that none sees its child stop. The search repeats until it finds no
 * newly forked process. */
void reaper_stop_all(void)
{
    int proc = reaper_has_children() ? open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    for (size_t before = SIZE_MAX; proc >= 0 && before != stopped_count;) {
        struct list names = {0};
        before = stopped_count;
        folder_list(proc, &names);
        for (size_t i = 0; i < names.count; i++)
            stop_if_ours((pid_t)strtol(names.items[i], NULL, 10));
        list_release(&names);
    }
    close_fd(&proc);
}

int64_t reaper_last_continued(void)
{
    return last_continued;
}

void reaper_continue(void)
{
    if (stopped_count)
        last_continued = clock_nanoseconds(CLOCK_REALTIME);
    while (stopped_count) {
        const struct stopped_process *entry = &stopped[--stopped_count];
        int process = entry->was_running ? open_process(entry->pid) : -1;
        if (process >= 0 && read_field(process, STARTED) == entry->started)
            signal_process(process, entry->pid, SIGCONT);
        close_fd(&process);
    }
}

bool reaper_has_children(void)
{
    siginfo_t info;
    return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

void reaper_kill_all(void)
{
    /* The orphans of each round become the daemon's children, and are killed in the next. */
    for (size_t killed;
         reaper_has_children() && (killed = signal_where(PARENT, getpid(), SIGKILL));)
        while (killed-- && wait(NULL) > 0)
            ;
}
