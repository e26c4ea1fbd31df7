/* Runs QEMU on the server's own machine, and ends it on SIGTERM, or when nobody has held a
 * connection to the socket on descriptor 3 for long enough. The VM has no say in that, so it holds
 * for one that is paused or hostile too.
 *
 * Arguments: seconds to wait, and the command. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "vm/guest/guest.h"
#include "vm/qemu_watchdog.h"

#define LISTENER 3
#define FIRST_TIMEOUT_S 30

static pid_t start(char **command)
{
    pid_t keeper = getpid(), pid = fork();
    if (pid != 0)
        return pid;
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == keeper)
        execvp(command[0], command);
    fprintf(stderr, "cannot run %s: %s\n", command[0], strerror(errno));
    _exit(127);
}

static void await_end(int signals, double timeout)
{
    enum { SIGNALS, CALLERS, FIXED };
    struct pollfd *watch = NULL;
    size_t count = 0;
    *PUSH(watch, count) = (struct pollfd){signals, POLLIN, 0};
    *PUSH(watch, count) = (struct pollfd){LISTENER, POLLIN, 0};
    double deadline = clock_steady() + MAX(timeout, FIRST_TIMEOUT_S);
    while (!watch[SIGNALS].revents && (count > FIXED || clock_steady() < deadline)) {
        double left = MIN(MAX(deadline - clock_steady(), 0), 60);
        poll(watch, count, count > FIXED ? -1 : (int)(left * 1000 + 1));
        for (size_t i = count; i-- > FIXED;) {
            if (!watch[i].revents)
                continue;
            close(watch[i].fd);
            watch[i] = watch[--count];
            deadline = clock_steady() + timeout;
        }
        int caller = watch[CALLERS].revents ? accept(LISTENER, NULL, NULL) : -1;
        if (caller >= 0)
            *PUSH(watch, count) = (struct pollfd){caller, POLLIN, 0};
    }
    free(watch);
}

int keeper_main(char **arguments)
{
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, SIGCHLD);
    sigaddset(&mask, SIGTERM);
    sigprocmask(SIG_BLOCK, &mask, NULL);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL, .sa_flags = SA_NOCLDSTOP}, NULL);
    int signals = signalfd(-1, &mask, SFD_CLOEXEC);
    pid_t child = -1;
    if (signals < 0 || listen(LISTENER, 16) < 0 || fcntl(LISTENER, F_SETFD, FD_CLOEXEC) < 0 ||
        (child = start(arguments + 1)) <= 1) {
        fprintf(stderr, "cannot start %s: %s\n", arguments[1], strerror(errno));
        return 1;
    }
    fputs(KEEPER_READY, stdout);
    fflush(stdout);
    await_end(signals, strtod(arguments[0], NULL));
    /* It is not yet reaped, so the id is still its own. */
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    return 0;
}
