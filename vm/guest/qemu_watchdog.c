/* The "keeper" mode, which runs QEMU on the server's machine. It kills QEMU on SIGTERM, or when
 * nobody has been connected to the socket on descriptor 3 for the timeout. The VM cannot influence
 * this, so it also works for a paused or hostile VM.
 *
 * Arguments: the timeout in seconds, and the command. */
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

static pid_t start_child(char **command)
{
    pid_t parent = getpid(), pid = fork();
    if (pid != 0)
        return pid;
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent)
        execvp(command[0], command);
    fprintf(stderr, "cannot run %s: %s\n", command[0], strerror(errno));
    _exit(127);
}

static void wait_for_shutdown(int signals, double timeout)
{
    enum { SIGNALS, NEW_CLIENTS, FIXED_COUNT };
    struct pollfd *watch = NULL;
    size_t count = 0;
    *PUSH(watch, count) = (struct pollfd){signals, POLLIN, 0};
    *PUSH(watch, count) = (struct pollfd){LISTENER, POLLIN, 0};
    double deadline = clock_steady() + MAX(timeout, FIRST_TIMEOUT_S);
    while (!watch[SIGNALS].revents && (count > FIXED_COUNT || clock_steady() < deadline)) {
        double left = MIN(MAX(deadline - clock_steady(), 0), 60);
        poll(watch, count, count > FIXED_COUNT ? -1 : (int)(left * 1000 + 1));
        for (size_t i = count; i-- > FIXED_COUNT;) {
            if (!watch[i].revents)
                continue;
            close(watch[i].fd);
            watch[i] = watch[--count];
            deadline = clock_steady() + timeout;
        }
        int client = watch[NEW_CLIENTS].revents ? accept(LISTENER, NULL, NULL) : -1;
        if (client >= 0)
            *PUSH(watch, count) = (struct pollfd){client, POLLIN, 0};
    }
    free(watch);
}

int qemu_watchdog_main(char **arguments)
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
        (child = start_child(arguments + 1)) <= 1) {
        fprintf(stderr, "cannot start %s: %s\n", arguments[1], strerror(errno));
        return 1;
    }
    fputs(QEMU_WATCHDOG_READY, stdout);
    fflush(stdout);
    wait_for_shutdown(signals, strtod(arguments[0], NULL));
    /* The child has not been reaped yet, so its pid cannot have been reused. */
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    return 0;
}
