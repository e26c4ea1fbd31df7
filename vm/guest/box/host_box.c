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

#define KEEPER_LOCK "keeper.lock"
#define JOIN_SESSION_KEYRING 1

/* The keeper's descriptors. The box gets those before LOCK. */
enum { LISTENER = 3, CACHE, LOCK, HANDED_OVER };

/* Puts `fds` at 0, 1, 2 and so on, and closes the rest. One that is -1 stays closed. */
static void arrange(int fds[HANDED_OVER])
{
    for (int i = 0; i < HANDED_OVER; i++)
        fds[i] = fcntl(fds[i], F_DUPFD, HANDED_OVER);
    for (int i = 0; i < HANDED_OVER; i++)
        if (dup2(fds[i], i) < 0)
            close(i);
    for (int fd = HANDED_OVER; fd < 1024; fd++)
        close(fd);
}

static _Noreturn void become_box(const struct list *argv, const char *limits)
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

/* A box that was killed keeps its folder, as a VM that is restarted keeps its disk. */
static _Noreturn void keep(const struct list *argv, const char *limits)
{
    setsid();
    int record = fcntl(cgroup_open_record(guest.folder), F_DUPFD_CLOEXEC, HANDED_OVER);
    pid_t pid = fork();
    if (pid == 0)
        become_box(argv, limits);
    for (int fd = 0; fd < LOCK; fd++)
        close(fd);
    int status;
    bool has_exited = pid > 0 && waitpid(pid, &status, 0) == pid && status == 0;
    cgroup_remove_recorded(record, guest.folder, &(struct error){0});
    if (has_exited)
        folder_remove_at(AT_FDCWD, guest.folder);
    _exit(0);
}

static int await_ready(int pipe, struct error *err)
{
    char said[KIB] = "";
    ssize_t got = 1;
    for (size_t size = 0; got > 0 && !strstr(said, BOX_READY); size += (size_t)got)
        got = read(pipe, said + size, sizeof said - 1 - size);
    if (got > 0)
        return 0;
    return error_set(
        err, ERR_FAILED,
        strstr(said, "cannot run bwrap")
            ? "Install it on the host (apt-get install bubblewrap), or take \"box\" out."
            : "The host needs bubblewrap 0.5 or later, and must let the user make "
              "namespaces. Allow that, or take \"box\" out.",
        "the box cannot start: %s", *said ? said : "bubblewrap ended without a word");
}

static int start_keeper(const struct list *argv, const char *limits, int listener,
                        struct error *err)
{
    int said[2] = {-1, -1}, null = open("/dev/null", O_RDWR | O_CLOEXEC);
    int lock = openat(guest.folder_fd, KEEPER_LOCK, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    bool ready = null >= 0 && lock >= 0 && flock(lock, LOCK_EX) == 0 && pipe(said) == 0;
    pid_t pid = ready ? fork() : -1;
    if (pid == 0) {
        arrange(
            (int[]){null, said[1], said[1], listener, guest.cache_fd ? guest.cache_fd : -1, lock});
        keep(argv, limits);
    }
    close_fd(&null);
    close_fd(&lock);
    close_fd(&said[1]);
    int result = pid < 0 ? error_errno(err, "cannot start the box") : await_ready(said[0], err);
    close_fd(&said[0]);
    return result;
}

int host_box_start(const struct host_box *box, int listener, struct error *err)
{
    struct list argv = {0};
    bool is_new = faccessat(guest.folder_fd, KEEPER_LOCK, F_OK, 0) < 0;
    umask(022);
    int result =
        host_box_plan(box, &argv, err) < 0 ? -1 : start_keeper(&argv, box->limits, listener, err);
    if (result < 0)
        cgroup_remove(guest.folder, &(struct error){0});
    if (result < 0 && is_new)
        folder_remove_at(AT_FDCWD, guest.folder);
    list_release(&argv);
    return result;
}

void host_box_await_end(void)
{
    int lock = openat(guest.folder_fd, KEEPER_LOCK, O_RDWR | O_CLOEXEC);
    if (lock >= 0)
        flock(lock, LOCK_EX);
    close_fd(&lock);
}

static int fail(const char *doing)
{
    fprintf(stderr, "cannot %s: %s\n", doing, strerror(errno));
    return 1;
}

/* The cache's descriptor leads out of the box. Commands do not inherit it, and cannot take it from
 * a daemon that has dropped its privileges, since that is not dumpable. */
int host_box_main(const char *user)
{
    guest.cache_fd = fcntl(CACHE, F_SETFD, FD_CLOEXEC) == 0 ? CACHE : 0;
    uid_t id = (uid_t)strtoul(user, NULL, 10);
    if (limits_watch(id, BOX_JOB) < 0)
        return fail("start the watchdog");
    if (drop_privileges(id) < 0 || !geteuid())
        return fail("give up privileges");
    /* The login's keyring would let the box use the user's keys in the kernel. */
    syscall(SYS_keyctl, JOIN_SESSION_KEYRING, NULL);
    if (limits_seal() < 0)
        return fail("set the limits");
    guest.folder = BOX_JOB;
    guest.workspace = BOX_WORKSPACE;
    guest.top = "/";
    if ((guest.folder_fd = open(BOX_JOB, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0 ||
        (guest.workspace_fd = open(BOX_WORKSPACE, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
        return fail("open the workspace");
    if (listen(LISTENER, 8) < 0 || fcntl(LISTENER, F_SETFD, FD_CLOEXEC) < 0 ||
        file_write_all(STDOUT_FILENO, BOX_READY, strlen(BOX_READY)) < 0)
        return fail("listen");
    daemon_main(LISTENER);
}
