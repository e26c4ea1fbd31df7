/* The "relay" mode, which each connection from the server runs. It starts the daemon if necessary,
 * passes its own stdin and stdout to it, and stays alive until the daemon is done with them.
 *
 * Arguments: the job's folder, the workspace, and then optionally "--top", "--cache", "--limits
 * LIMITS" and "--box" with the options of host_box.h, in that order. "--limits" without "--box"
 * means that this is a container. */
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
#include "vm/guest/container.h"
#include "vm/guest/guest.h"
#include "vm/guest/report.h"

struct relay_options {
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

/* Returns the cache folder's descriptor, or 0 if it cannot be opened. */
static int open_cache(void)
{
    char *path = xformat("%s/../cache", guest.folder);
    int fd = open_folder(path, 0700, &(struct error){0});
    free(path);
    return MAX(fd, 0);
}

static int start_unboxed(int listener, const char *limits, struct error *err)
{
    guest.workspace_fd = open_folder(guest.workspace, 0755, err);
    if (guest.workspace_fd < 0)
        return -1;
    pid_t pid = listen(listener, 8) < 0 ? -1 : fork();
    if (pid == 0 && limits && container_start(limits) < 0) {
        fprintf(stderr, "cannot prepare the container: %s\n", strerror(errno));
        _exit(1);
    }
    if (pid == 0)
        daemon_main(listener);
    return pid < 0 ? error_errno(err, "cannot start the guest in %s", guest.folder) : 0;
}

static int start_daemon(const struct relay_options *options, struct error *err)
{
    unlinkat(guest.folder_fd, GUEST_SOCKET, 0);
    int listener = socket_in_folder(guest.folder_fd, GUEST_SOCKET, true);
    if (listener < 0)
        return error_errno(err, "cannot start the guest in %s", guest.folder);
    if (options->cache)
        guest.cache_fd = open_cache();
    int result = options->boxed ? host_box_start(&options->box, listener, err)
                                : start_unboxed(listener, options->box.limits, err);
    if (guest.cache_fd)
        close(guest.cache_fd);
    close(listener);
    return result;
}

/* Waits until the monitor of an exited sandbox has cleaned up. Returns true if the job's folder
 * still exists. */
static bool folder_survives_box(void)
{
    struct stat opened, named;
    host_box_await_end();
    return fstat(guest.folder_fd, &opened) == 0 && stat(guest.folder, &named) == 0 &&
           opened.st_ino == named.st_ino;
}

static int connect_to_daemon(const struct relay_options *options, struct error *err)
{
    guest.folder_fd = open_folder(guest.folder, 0700, err);
    if (guest.folder_fd < 0)
        return -1;
    flock(guest.folder_fd, LOCK_EX);
    int fd = socket_in_folder(guest.folder_fd, GUEST_SOCKET, false);
    if (fd < 0 && errno != EAGAIN) {
        if (!folder_survives_box()) {
            close(guest.folder_fd);
            return connect_to_daemon(options, err);
        }
        if (start_daemon(options, err) < 0)
            return -1;
        fd = socket_in_folder(guest.folder_fd, GUEST_SOCKET, false);
    }
    flock(guest.folder_fd, LOCK_UN);
    return fd < 0 ? error_errno(err, "cannot reach the guest") : fd;
}

static int connect_to_running_daemon(struct error *err)
{
    guest.folder_fd = open(guest.folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int fd = guest.folder_fd < 0 ? -1 : socket_in_folder(guest.folder_fd, GUEST_SOCKET, false);
    if (fd < 0 && (errno == ENOENT || errno == ECONNREFUSED))
        return error_set(err, ERR_GONE, NULL, "the box has ended");
    return fd < 0 ? error_errno(err, "cannot reach the guest") : fd;
}

static void parse_options(struct relay_options *options, char **words)
{
    guest.memory_root = streq(*words, "--top") ? "/" : NULL;
    words += guest.memory_root != NULL;
    options->cache = streq(*words, "--cache");
    words += options->cache;
    if (streq(*words, "--limits")) {
        options->box.limits = words[1];
        words += 2;
    }
    options->boxed = streq(*words, "--box");
    if (options->boxed)
        host_box_parse(&options->box, words + 1);
}

/* Waits until the daemon closes the socket. If it sends a byte first, it is exiting for good. A
 * sandbox's monitor must then finish before the relay exits, because the server takes that as the
 * sign that it is gone. */
static void await_daemon(int daemon, bool is_boxed)
{
    while (poll(&(struct pollfd){daemon, POLLIN, 0}, 1, -1) < 0 && errno == EINTR)
        ;
    if (read(daemon, &(char){0}, 1) == 1 && folder_survives_box() && !is_boxed)
        folder_remove_at(AT_FDCWD, guest.folder);
}

int relay_main(const char *program, char **arguments)
{
    struct error err;
    struct relay_options options = {.box.program = program};
    guest.folder = arguments[0];
    guest.workspace = arguments[1];
    parse_options(&options, arguments + 2);
    if (options.boxed)
        report_working();
    int daemon = options.box.must_exist ? connect_to_running_daemon(&err)
                                        : connect_to_daemon(&options, &err);
    list_release(&options.box.mounts);
    if (daemon < 0) {
        report_failure(&err);
        return 1;
    }
    if (report_ready("") < 0 ||
        fds_send(daemon, "", 1, (int[]){STDIN_FILENO, STDOUT_FILENO}, 2) < 0)
        return 1;
    await_daemon(daemon, options.boxed);
    return 0;
}
