#include "vm/guest/report.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <unistd.h>

#include "vm/protocol.h"

#define INTERVAL_US 200000

static void on_alarm(int signal)
{
    static const char line[] = "\n" GUEST_MARK "working\n";
    int saved = errno;
    if (write(STDOUT_FILENO, line, sizeof line - 1) < 0)
        errno = saved;
    (void)signal;
}

static void set_interval(int microseconds)
{
    struct timeval interval = {0, microseconds};
    setitimer(ITIMER_REAL, &(struct itimerval){interval, interval}, NULL);
}

void report_working(void)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm, .sa_flags = SA_RESTART}, NULL);
    set_interval(INTERVAL_US);
}

int report_ready(const char *answer)
{
    set_interval(0);
    return dprintf(STDOUT_FILENO, "\n" GUEST_MARK "ready %s\n", answer) < 0 ? -1 : 0;
}

void report_failure(struct error *err)
{
    set_interval(0);
    for (char *at = err->cause; (at = strpbrk(at, "\t\n"));)
        *at = ' ';
    dprintf(STDOUT_FILENO, "\n" GUEST_MARK "failed %s\t%s\t%d\n", err->cause, err->remedy,
            err->kind);
}
