#include "vm/guest/box/host_box.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "vm/box/box_cgroup.h"
#include "vm/box/box_layout.h"
#include "vm/guest/guest.h"
#include "vm/guest/limits/limits.h"

#define MONITOR_LOCK "keeper.lock"
#define JOIN_SESSION_KEYRING 1

/* The monitor's descriptors. The sandbox inherits those before LOCK. */
enum { LISTENER = 3, CACHE, LOCK, FD_COUNT };

/* Moves `fds` to descriptors 0, 1, 2 and so on, and closes all others. An entry of -1 stays
 * closed. */
static void renumber_fds(int fds[FD_COUNT])
{
    for (int i = 0; i < FD_COUNT; i++)
        fds[i] = fcntl(fds[i], F_DUPFD, FD_COUNT);
    for (int i = 0; i < FD_COUNT; i++)
        if (dup2(fds[i], i) < 0)
            close(i);
    for (int fd = FD_COUNT; fd < 1024; fd++)
        close(fd);
}

static _Noreturn void exec_bwrap(const struct list *argv, const char *limits)
{
    static char *env[] = {"PATH=/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin",
                          ("HOME=" BOX_HOME),
                          "USER=agent",
                          "LOGNAME=agent",
                          "SHELL=/bin/bash",
                          NULL};
    close(LOCK);
    if (limits_enter(guest.folder, limits) < 0) {
        fprintf(stderr, "cannot set the limits: %s\n", strerror(errno));
        _exit(1);
    }
    execvpe(argv->items[0], argv->items, env);
    fprintf(stderr, "cannot run bwrap: %s\n", strerror(errno));
    _exit(127);
}

/* Runs the sandbox and cleans up after it. If it was killed, its folder is kept, just as a VM keeps
 * its disk over a restart. */
static _Noreturn void run_monitor(const struct list *argv, const char *limits)
{
    setsid();
    int record = fcntl(box_cgroup_open_record(guest.folder), F_DUPFD_CLOEXEC, FD_COUNT);
    pid_t pid = fork();
    if (pid == 0)
        exec_bwrap(argv, limits);
    for (int fd = 0; fd < LOCK; fd++)
        close(fd);
    int status;
    bool has_exited = pid > 0 && waitpid(pid, &status, 0) == pid && status == 0;
    box_cgroup_remove_recorded(record, guest.folder, &(struct error){0});
    if (has_exited)
        folder_remove_at(AT_FDCWD, guest.folder);
    _exit(0);
}

static int await_ready(int pipe, struct error *err)
{
    char output[KIB] = "";
    ssize_t got = 1;
    for (size_t size = 0; got > 0 && !strstr(output, BOX_READY); size += (size_t)got)
        got = read(pipe, output + size, sizeof output - 1 - size);
    if (got > 0)
        return 0;
    return error_set(
        err, ERR_FAILED,
        strstr(output, "cannot run bwrap")
            ? "Install it on the host (apt-get install bubblewrap), or take \"box\" out."
            : "The host needs bubblewrap 0.5 or later, and must let the user make "
              "namespaces. Allow that, or take \"box\" out.",
        "the box cannot start: %s", *output ? output : "bubblewrap exited without a message");
}

static int start_monitor(const struct list *argv, const char *limits, int listener,
                         struct error *err)
{
    int output[2] = {-1, -1}, null = open("/dev/null", O_RDWR | O_CLOEXEC);
    int lock = openat(guest.folder_fd, MONITOR_LOCK, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    bool ready = null >= 0 && lock >= 0 && flock(lock, LOCK_EX) == 0 && pipe(output) == 0;
    pid_t pid = ready ? fork() : -1;
    if (pid == 0) {
        renumber_fds((int[]){null, output[1], output[1], listener,
                             guest.cache_fd ? guest.cache_fd : -1, lock});
        run_monitor(argv, limits);
    }
    close_fd(&null);
    close_fd(&lock);
    close_fd(&output[1]);
    int result = pid < 0 ? error_errno(err, "cannot start the box") : await_ready(output[0], err);
    close_fd(&output[0]);
    return result;
}

int host_box_start(const struct host_box *box, int listener, struct error *err)
{
    struct list argv = {0};
    bool is_new = faccessat(guest.folder_fd, MONITOR_LOCK, F_OK, 0) < 0;
    umask(022);
    int result = host_box_prepare(box, &argv, err);
    if (result == 0)
        result = start_monitor(&argv, box->limits, listener, err);
    if (result < 0)
        box_cgroup_remove(guest.folder, &(struct error){0});
    if (result < 0 && is_new)
        folder_remove_at(AT_FDCWD, guest.folder);
    list_release(&argv);
    return result;
}

void host_box_await_end(void)
{
    int lock = openat(guest.folder_fd, MONITOR_LOCK, O_RDWR | O_CLOEXEC);
    if (lock >= 0)
        flock(lock, LOCK_EX);
    close_fd(&lock);
}

static int fail(const char *action)
{
    fprintf(stderr, "cannot %s: %s\n", action, strerror(errno));
    return 1;
}

/* The cache's descriptor points outside the sandbox. Commands do not inherit it, and cannot take it
 * from the daemon, which is not dumpable after dropping its privileges. */
int host_box_main(const char *user)
{
    guest.cache_fd = fcntl(CACHE, F_SETFD, FD_CLOEXEC) == 0 ? CACHE : 0;
    uid_t id = (uid_t)strtoul(user, NULL, 10);
    if (limits_watch(id, BOX_JOB) < 0)
        return fail("start the watchdog");
    if (drop_privileges(id) < 0 || !geteuid())
        return fail("give up privileges");
    /* Leave the login's session keyring, through which the sandbox could use the user's kernel
     * keys. */
    syscall(SYS_keyctl, JOIN_SESSION_KEYRING, NULL);
    if (limits_seal() < 0)
        return fail("set the limits");
    guest.folder = BOX_JOB;
    guest.workspace = BOX_WORKSPACE;
    guest.memory_root = "/";
    if ((guest.folder_fd = open(BOX_JOB, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0 ||
        (guest.workspace_fd = open(BOX_WORKSPACE, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
        return fail("open the workspace");
    if (listen(LISTENER, 8) < 0 || fcntl(LISTENER, F_SETFD, FD_CLOEXEC) < 0 ||
        file_write_all(STDOUT_FILENO, BOX_READY, strlen(BOX_READY)) < 0)
        return fail("listen");
    daemon_main(LISTENER);
}
