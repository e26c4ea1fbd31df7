/* What ssh runs: it hands its stdin and stdout to the daemon, which it starts if there is none,
 * and stays until the daemon is done with them.
 *
 * Arguments: the job's folder, the workspace, and then "--top", "--cache",
 * "--limits LIMITS" and "--box MOUNT...", if wanted. Limits without a box are a container's.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd_passing.h"
#include "base/file.h"
#include "vm/guest/box/host_box.h"
#include "vm/guest/guest.h"
#include "vm/guest/limits/limits.h"

#define SOCKET "guest.sock"

struct wishes {
    bool cache, boxed;
    struct host_box box;
};

static int open_folder(const char *path, mode_t mode, struct error *err)
{
    if (folder_make(path, mode, err) < 0)
        return -1;
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return fd < 0 ? error_errno(err, "cannot open %s", path) : fd;
}

/* 0 if there is none to be had. Root's boxes run as another user, and so have their own. */
static int open_cache(uid_t owner)
{
    bool is_other = owner != geteuid();
    char *path = xformat("%s/../cache%s", guest.folder, is_other ? "/boxes" : "");
    int fd = open_folder(path, 0700, &(struct error){0});
    if (fd >= 0 && is_other && fchown(fd, owner, owner) < 0)
        close_fd(&fd);
    free(path);
    return MAX(fd, 0);
}

static int start_unboxed(int listener, const char *limits, struct error *err)
{
    if ((guest.workspace_fd = open_folder(guest.workspace, 0755, err)) < 0)
        return -1;
    pid_t pid = listen(listener, 8) < 0 ? -1 : fork();
    if (pid == 0 && limits && limits_start_in_container(limits) < 0) {
        fprintf(stderr, "cannot set the limits: %s\n", strerror(errno));
        _exit(1);
    }
    if (pid == 0)
        daemon_main(listener);
    return pid < 0 ? error_errno(err, "cannot start the guest in %s", guest.folder) : 0;
}

static int start_daemon(const struct wishes *wishes, struct error *err)
{
    unlinkat(guest.folder_fd, SOCKET, 0);
    int listener = socket_in_folder(guest.folder_fd, SOCKET, true);
    if (listener < 0)
        return error_errno(err, "cannot start the guest in %s", guest.folder);
    if (wishes->cache)
        guest.cache_fd = open_cache(wishes->boxed ? host_box_owner() : geteuid());
    int result = wishes->boxed ? host_box_start(&wishes->box, listener, err)
                               : start_unboxed(listener, wishes->box.limits, err);
    if (guest.cache_fd)
        close(guest.cache_fd);
    close(listener);
    return result;
}

/* Whether the job's folder is still there, once the keeper of a box that has ended is done. */
static bool folder_outlasts_box(void)
{
    struct stat opened, named;
    host_box_await_end();
    return fstat(guest.folder_fd, &opened) == 0 && stat(guest.folder, &named) == 0 &&
           opened.st_ino == named.st_ino;
}

static int reach_daemon(const struct wishes *wishes, struct error *err)
{
    if ((guest.folder_fd = open_folder(guest.folder, 0700, err)) < 0)
        return -1;
    flock(guest.folder_fd, LOCK_EX);
    int fd = socket_in_folder(guest.folder_fd, SOCKET, false);
    if (fd < 0 && errno != EAGAIN) {
        if (!folder_outlasts_box()) {
            close(guest.folder_fd);
            return reach_daemon(wishes, err);
        }
        if (start_daemon(wishes, err) < 0)
            return -1;
        fd = socket_in_folder(guest.folder_fd, SOCKET, false);
    }
    flock(guest.folder_fd, LOCK_UN);
    return fd < 0 ? error_errno(err, "cannot reach the guest") : fd;
}

static void read_wishes(struct wishes *wishes, char **options)
{
    guest.top = streq(*options, "--top") ? "/" : NULL;
    options += guest.top != NULL;
    wishes->cache = streq(*options, "--cache");
    options += wishes->cache;
    if (streq(*options, "--limits")) {
        wishes->box.limits = options[1];
        options += 2;
    }
    wishes->boxed = streq(*options, "--box");
    while (wishes->boxed && *++options)
        list_add(&wishes->box.mounts, *options);
    /* A folder is mounted before those in it. */
    list_sort(&wishes->box.mounts);
}

static int report(struct error *err)
{
    for (char *at = err->cause; (at = strpbrk(at, "\t\n"));)
        *at = ' ';
    printf("\n" GUEST_MARK "failed %s\t%s\n", err->cause, err->remedy);
    return 1;
}

/* A daemon that ends for good says so with a byte. The server takes our end for the folder's. */
static void await_daemon(int daemon)
{
    while (poll(&(struct pollfd){daemon, POLLIN, 0}, 1, -1) < 0 && errno == EINTR)
        ;
    if (read(daemon, &(char){0}, 1) == 1 && folder_outlasts_box())
        folder_remove_at(AT_FDCWD, guest.folder);
}

int relay_main(const char *program, char **arguments)
{
    struct error err;
    struct wishes wishes = {.box.program = program};
    guest.folder = arguments[0];
    guest.workspace = arguments[1];
    read_wishes(&wishes, arguments + 2);
    int daemon = reach_daemon(&wishes, &err);
    list_release(&wishes.box.mounts);
    if (daemon < 0)
        return report(&err);
    static const char ready[] = "\n" GUEST_MARK "ready\n";
    if (file_write_all(STDOUT_FILENO, ready, sizeof ready - 1) < 0 ||
        fds_send(daemon, "", 1, (int[]){STDIN_FILENO, STDOUT_FILENO}, 2) < 0)
        return 1;
    await_daemon(daemon);
    return 0;
}
