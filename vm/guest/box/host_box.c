#include "vm/guest/box/host_box.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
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
#include "vm/box/box_snapshots.h"
#include "vm/guest/box/host_bwrap_args.h"
#include "vm/guest/box/host_store.h"
#include "vm/guest/guest.h"
#include "vm/guest/limits/limits.h"

#define MONITOR_LOCK "keeper.lock"

/* The monitor's descriptors. The sandbox inherits those before LOCK. */
enum { LOCK = HOST_BOX_LISTENER + 1, FD_COUNT };

void host_box_parse(struct host_box *box, char **words)
{
    box->lifetime_s = -1;
    for (; *words; words++) {
        if (streq(*words, "--existing"))
            box->must_exist = true;
        else if (streq(*words, "--base"))
            box->builds_base = true;
        else if (streq(*words, "--copy"))
            box->copies = true;
        else if (streq(*words, "--mnt"))
            box->has_mnt = true;
        else if (words[1] && streq(*words, "--from"))
            box->from = *++words;
        else if (words[1] && streq(*words, "--lifetime"))
            box->lifetime_s = strtoll(*++words, NULL, 10);
        else if (words[1] && streq(*words, "--max-bytes"))
            box->max_bytes = strtoll(*++words, NULL, 10);
        else if (words[1] && streq(*words, "--mount"))
            list_add(&box->mounts, *++words);
    }
    /* Sorting makes sure that a folder is mounted before the folders inside it. */
    list_sort(&box->mounts);
}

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

static bool may_be_saved(const struct host_box *box)
{
    struct box_tree_size size = {0};
    if (box->lifetime_s <= 0)
        return false;
    box_tree_measure(AT_FDCWD, guest.folder, false, &size);
    return size.bytes <= box->max_bytes;
}

/* Runs the sandbox and cleans up after it. If it was killed, its folder is kept, just as a VM keeps
 * its disk over a restart. After the orphan timeout the folder is kept if the server could still
 * save it. */
static _Noreturn void run_monitor(const struct host_box *box, const struct list *argv,
                                  bool runs_daemon)
{
    setsid();
    int record = fcntl(box_cgroup_open_record(guest.folder), F_DUPFD_CLOEXEC, FD_COUNT);
    pid_t pid = fork();
    if (pid == 0)
        exec_bwrap(argv, box->limits);
    for (int fd = 0; fd < LOCK; fd++)
        close(fd);
    int status;
    bool has_exited = pid > 0 && waitpid(pid, &status, 0) == pid && status == 0;
    host_store_renew(guest.folder);
    box_cgroup_remove_recorded(record, guest.folder, &(struct error){0});
    if (runs_daemon && has_exited && !may_be_saved(box))
        host_store_remove(guest.folder, &(struct error){0});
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
    if (strstr(output, "cannot copy") || strstr(output, "cannot provide"))
        return error_set(err, ERR_FAILED, "Check the disk that has the VM's \"root\" folder.",
                         "the box cannot start: %s", output);
    return error_set(
        err, ERR_FAILED,
        strstr(output, "cannot run bwrap")
            ? "Install it on the host (apt-get install bubblewrap), or take \"box\" out."
            : "The host needs bubblewrap 0.5 or later, and must let the user make "
              "namespaces. Allow that, or take \"box\" out.",
        "the box cannot start: %s", *output ? output : "bubblewrap exited without a message");
}

/* With no `listener`, the command only prepares the sandbox's folder. */
static int start_monitor(const struct host_box *box, const struct list *argv, int listener,
                         struct error *err)
{
    int output[2] = {-1, -1}, null = open("/dev/null", O_RDWR | O_CLOEXEC);
    int lock = openat(guest.folder_fd, MONITOR_LOCK, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    bool ready = null >= 0 && lock >= 0 && flock(lock, LOCK_EX) == 0 && pipe(output) == 0;
    pid_t pid = ready ? fork() : -1;
    if (pid == 0) {
        renumber_fds((int[]){null, output[1], output[1], listener, lock});
        run_monitor(box, argv, listener >= 0);
    }
    close_fd(&null);
    close_fd(&lock);
    close_fd(&output[1]);
    int result = pid < 0 ? error_errno(err, "cannot start the box") : await_ready(output[0], err);
    close_fd(&output[0]);
    return result;
}

static int start_daemon(const struct host_box *box, const struct list *layers, int listener,
                        struct error *err)
{
    struct list argv = {0};
    int result = host_bwrap_args(box, layers, &argv, err);
    if (result == 0)
        result = start_monitor(box, &argv, listener, err);
    list_release(&argv);
    return result;
}

static int unpack(const struct host_box *box, const struct list *layers, struct error *err)
{
    struct list argv = {0};
    host_bwrap_unpack_args(box, layers, &argv);
    int result = start_monitor(box, &argv, -1, err);
    list_release(&argv);
    return result;
}

/* A sandbox copies the layers by itself if the kernel refuses an overlay. But it cannot even try
 * where bubblewrap is setuid, or AppArmor withholds the capabilities. */
static int start_from(const struct host_box *box, const struct list *layers, int listener,
                      struct error *err)
{
    if (layers->count && !box->copies && start_daemon(box, layers, listener, err) == 0)
        return 0;
    if (layers->count && unpack(box, layers, err) < 0)
        return -1;
    return start_daemon(box, &(struct list){0}, listener, err);
}

static int use_snapshot(const struct host_box *box, struct list *layers, struct error *err)
{
    char *store = host_store_snapshots(guest.folder);
    if (box->from) {
        char *snapshot = host_store_sibling(guest.folder, box->from);
        host_store_renew(snapshot);
        free(snapshot);
    }
    int result = box_snapshot_use(store, box->from, guest.folder_fd, layers, err);
    free(store);
    return result;
}

int host_box_start(const struct host_box *box, int listener, struct error *err)
{
    struct list layers = {0}, saved = {0};
    bool is_new = faccessat(guest.folder_fd, MONITOR_LOCK, F_OK, 0) < 0;
    umask(022);
    bool started =
        (box->lifetime_s < 0 || host_store_set_lifetime(guest.folder, box->lifetime_s, err) == 0) &&
        use_snapshot(box, &layers, err) == 0 && host_bwrap_make_folders(box, &saved, err) == 0 &&
        box_snapshot_allow(guest.folder_fd, &saved, err) == 0 &&
        start_from(box, &layers, listener, err) == 0;
    if (!started)
        host_box_await_end();
    if (!started && is_new)
        host_store_remove(guest.folder, &(struct error){0});
    list_release(&layers);
    list_release(&saved);
    return started ? 0 : -1;
}

void host_box_await_end(void)
{
    int lock = openat(guest.folder_fd, MONITOR_LOCK, O_RDWR | O_CLOEXEC);
    if (lock >= 0)
        flock(lock, LOCK_EX);
    close_fd(&lock);
}

/* Returns the pid of the daemon, 0 if it has exited, or -1 if that cannot be found out. */
static pid_t find_daemon(int folder)
{
    struct ucred peer = {0};
    int socket = socket_in_folder(folder, GUEST_SOCKET, false);
    if (socket < 0)
        return errno == ENOENT || errno == ECONNREFUSED ? 0 : -1;
    getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    close_fd(&socket);
    return peer.pid > 1 ? peer.pid : -1;
}

/* The lock is tried first, because a connection would disturb the daemon. The socket still counts,
 * because the sandbox outlives a monitor that is killed. */
bool host_box_is_running(int folder)
{
    int lock = openat(folder, MONITOR_LOCK, O_RDWR | O_CLOEXEC);
    bool has_monitor = lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) < 0;
    close_fd(&lock);
    return has_monitor || find_daemon(folder);
}

/* If the daemon still answers after the pidfd has been opened, its pid was not reused. Linux before
 * 5.3 has no pidfds. */
static int kill_daemon(pid_t pid)
{
    int process = (int)syscall(SYS_pidfd_open, pid, 0);
    if (process < 0)
        return errno == ESRCH ? 0 : kill(pid, SIGKILL);
    int result = 0;
    if (find_daemon(guest.folder_fd)) {
        result = (int)syscall(SYS_pidfd_send_signal, process, SIGKILL, NULL, 0);
        while (result == 0 && poll(&(struct pollfd){process, POLLIN, 0}, 1, -1) < 0 &&
               errno == EINTR)
            ;
    }
    close_fd(&process);
    return result;
}

int host_box_stop(struct error *err)
{
    pid_t pid = find_daemon(guest.folder_fd);
    if (pid < 0)
        return error_set(err, ERR_FAILED, NULL, "cannot find the box's process in %s",
                         guest.folder);
    if (pid && kill_daemon(pid) < 0 && errno != ESRCH)
        return error_errno(err, "cannot stop the box in %s", guest.folder);
    host_box_await_end();
    return 0;
}
