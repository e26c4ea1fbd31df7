/* What ssh runs: it hands its stdin and stdout to the daemon, which it starts if there is none,
 * and stays until the daemon is done with them. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/fd_passing.h"
#include "base/file.h"
#include "vm/guest/guest.h"

#define SOCKET "guest.sock"

static int open_folder(const char *path, mode_t mode, struct error *err)
{
    if (folder_make(path, mode, err) < 0)
        return -1;
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return fd < 0 ? error_errno(err, "cannot open %s", path) : fd;
}

static int start_daemon(struct error *err)
{
    if ((guest.workspace_fd = open_folder(guest.workspace, 0755, err)) < 0)
        return -1;
    unlinkat(guest.folder_fd, SOCKET, 0);
    int listener = socket_in_folder(guest.folder_fd, SOCKET, true);
    pid_t pid = listener < 0 || listen(listener, 8) < 0 ? -1 : fork();
    if (pid == 0)
        daemon_main(listener);
    if (pid < 0)
        return error_errno(err, "cannot start the guest in %s", guest.folder);
    close(listener);
    return 0;
}

static int reach_daemon(struct error *err)
{
    if ((guest.folder_fd = open_folder(guest.folder, 0700, err)) < 0)
        return -1;
    flock(guest.folder_fd, LOCK_EX);
    int fd = socket_in_folder(guest.folder_fd, SOCKET, false);
    if (fd < 0 && errno != EAGAIN) {
        if (start_daemon(err) < 0)
            return -1;
        fd = socket_in_folder(guest.folder_fd, SOCKET, false);
    }
    flock(guest.folder_fd, LOCK_UN);
    return fd < 0 ? error_errno(err, "cannot reach the guest") : fd;
}

int relay_main(const char *folder, const char *workspace)
{
    struct error err;
    guest.folder = folder;
    guest.workspace = workspace;
    int daemon = reach_daemon(&err);
    if (daemon < 0) {
        printf("%s\n", err.cause);
        return 1;
    }
    static const char ready[] = "\nreins-guest: ready\n";
    if (file_write_all(STDOUT_FILENO, ready, sizeof ready - 1) < 0 ||
        fds_send(daemon, "", 1, (int[]){STDIN_FILENO, STDOUT_FILENO}, 2) < 0)
        return 1;
    while (poll(&(struct pollfd){daemon, POLLIN, 0}, 1, -1) < 0 && errno == EINTR)
        ;
    return 0;
}
