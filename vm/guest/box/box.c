/* The "box" mode: process 1 of a local sandbox. It makes the mounts that bubblewrap cannot, drops
 * all privileges, and then starts an sshd for each connection to the socket on descriptor 3. When
 * nobody has been connected for the timeout it exits, and the kernel kills everything else in the
 * sandbox.
 *
 * Arguments: the user id, the timeout in seconds, sshd's path, and the mount arguments of
 * box_mounts.h. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "vm/box/box_layout.h"
#include "vm/guest/box/box_connects.h"
#include "vm/guest/box/box_mounts.h"
#include "vm/guest/guest.h"
#include "vm/guest/limits/limits.h"

#define LISTENER 3

static int fail(const char *action)
{
    fprintf(stderr, "cannot %s in the box: %s\n", action, strerror(errno));
    return 1;
}

int box_prepare(uid_t user, char **mount_args)
{
    const char *network = getenv(BOX_NETWORK);
    struct supervisor_options options = {
        .user = user, .renames = box_mounts_have_layer(mount_args), .connects = network != NULL};
    options.renames &= !getenv(BOX_NO_OVERLAYS);
    if (network && box_connects_start(network) < 0)
        return fail("start the name server");
    if ((*mount_args || network) && unshare(CLONE_NEWNS) < 0)
        return fail("make a mount namespace");
    bool is_supervised = (options.renames || network) && box_supervisor_start(&options) == 0;
    if (box_mounts_make(mount_args, user, is_supervised && options.renames) < 0)
        return 1;
    return chdir("/") < 0 ? fail("go to the root folder") : 0;
}

int drop_privileges(uid_t user)
{
    struct {
        uint32_t version, pid;
    } header = {0x20080522, 0};
    uint32_t none[6] = {0};
    for (int capability = 0; prctl(PR_CAPBSET_DROP, capability, 0, 0, 0) == 0; capability++)
        ;
    /* These are raw system calls, because the C library's wrappers would change every thread. */
    if (getuid() != user && (syscall(SYS_setgroups, 0, NULL) < 0 || syscall(SYS_setgid, user) < 0 ||
                             syscall(SYS_setuid, user) < 0))
        return -1;
    if (syscall(SYS_capset, &header, none) < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        return -1;
    return prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
}

static pid_t start_sshd(const char *sshd)
{
    int connection = accept4(LISTENER, NULL, NULL, SOCK_CLOEXEC);
    pid_t pid = connection < 0 ? -1 : fork();
    if (pid == 0) {
        /* The driver also connects, and closes at once, just to learn this sandbox's pid. */
        if (recv(connection, &(char){0}, 1, MSG_PEEK | MSG_DONTWAIT) == 0)
            _exit(0);
        sigset_t none;
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, NULL);
        dup2(connection, STDIN_FILENO);
        dup2(connection, STDOUT_FILENO);
        execl(sshd, sshd, "-i", "-e", "-f", BOX_CONFIG "/sshd_config", (char *)NULL);
        _exit(127);
    }
    close(connection);
    return pid;
}

static void serve(const char *sshd, double timeout)
{
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, SIGCHLD);
    sigprocmask(SIG_BLOCK, &mask, NULL);
    int signals = signalfd(-1, &mask, SFD_CLOEXEC | SFD_NONBLOCK);
    pid_t *servers = NULL;
    size_t count = 0;
    for (double deadline = clock_steady() + MAX(timeout, 30); count || clock_steady() < deadline;) {
        struct pollfd watch[] = {{LISTENER, POLLIN, 0}, {signals, POLLIN, 0}};
        struct signalfd_siginfo info;
        poll(watch, 2, count ? -1 : (int)MIN(MAX(deadline - clock_steady(), 0) * 1000 + 1, 60000));
        pid_t pid = watch[0].revents ? start_sshd(sshd) : -1;
        if (pid > 0)
            *PUSH(servers, count) = pid;
        if (read(signals, &info, sizeof info) < 0)
            continue;
        while ((pid = waitpid(-1, NULL, WNOHANG)) > 0) {
            for (size_t i = count; i--;) {
                if (servers[i] == pid) {
                    servers[i] = servers[--count];
                    deadline = clock_steady() + timeout;
                }
            }
        }
    }
    free(servers);
}

/* Bubblewrap's UTS namespace may belong to an outer user namespace. Podman's seccomp profile
 * refuses sethostname, and the sandbox then keeps the container's name. */
static int set_host_name(void)
{
    if (unshare(CLONE_NEWUTS) == 0 && sethostname(BOX_NAME, strlen(BOX_NAME)) == 0)
        return 0;
    return errno == EPERM ? 0 : -1;
}

int box_main(char **arguments)
{
    uid_t user = (uid_t)strtoul(arguments[0], NULL, 10);
    if (set_host_name() < 0)
        return fail("set the host name");
    if (limits_watch(user, BOX_BIN) < 0)
        return fail("start the watchdog");
    if (box_prepare(user, arguments + 3) != 0)
        return 1;
    if (drop_privileges(user) < 0 || !geteuid())
        return fail("give up privileges");
    if (limits_seal() < 0)
        return fail("set the limits");
    /* SO_PEERCRED reports the process that called listen, which is how the driver finds this
     * one. */
    if (listen(LISTENER, 16) < 0 || fcntl(LISTENER, F_SETFD, FD_CLOEXEC) < 0)
        return fail("listen");
    fputs(BOX_READY, stdout);
    fflush(stdout);
    dup2(STDIN_FILENO, STDOUT_FILENO);
    dup2(STDIN_FILENO, STDERR_FILENO);
    serve(arguments[2], strtod(arguments[1], NULL));
    return 0;
}
