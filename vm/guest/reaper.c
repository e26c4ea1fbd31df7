#include "vm/guest/reaper.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"

enum field { PARENT = 1, SESSION = 3 };

static long read_field(int process, enum field field)
{
    struct buf text = {0};
    long value = -1;
    /* The name, in brackets, may hold anything; the state and the numbers follow it. */
    char *at = file_read_at(process, "stat", 0, 4 * KIB, &text) == 0 ? strrchr(buf_text(&text), ')')
                                                                     : NULL;
    if (at && strlen(at) > 3) {
        at += 3;
        for (int i = 0; i < (int)field; i++)
            value = strtol(at, &at, 10);
    }
    buf_release(&text);
    return value;
}

/* The signal goes through the same descriptor that was checked, so it cannot hit a newcomer. */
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
    /* Programs such as timeout move to a group of their own. */
    signal_where(SESSION, leader, signal);
}

bool reaper_has_children(void)
{
    siginfo_t info;
    return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

void reaper_kill_all(void)
{
    /* Each round's orphans are the next round's children. */
    for (size_t killed;
         reaper_has_children() && (killed = signal_where(PARENT, getpid(), SIGKILL));)
        while (killed-- && wait(NULL) > 0)
            ;
}
