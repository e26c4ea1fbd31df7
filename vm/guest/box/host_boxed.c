/* The modes that bubblewrap runs inside a sandbox on an ssh host. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "vm/box/box_layout.h"
#include "vm/guest/box/box_view.h"
#include "vm/guest/box/host_box.h"
#include "vm/guest/guest.h"
#include "vm/guest/limits/limits.h"

#define JOIN_SESSION_KEYRING 1

static int fail(const char *action)
{
    fprintf(stderr, "cannot %s: %s\n", action, strerror(errno));
    return 1;
}

/* Arguments: the user id, and the mount arguments of box_mounts.h. */
int host_boxed_main(char **arguments)
{
    uid_t user = (uid_t)strtoul(arguments[0], NULL, 10);
    if (limits_watch(user, BOX_JOB) < 0)
        return fail("start the watchdog");
    if (box_prepare(user, arguments + 1) != 0)
        return 1;
    if (drop_privileges(user) < 0 || !geteuid())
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
    if (listen(HOST_BOX_LISTENER, 8) < 0 || fcntl(HOST_BOX_LISTENER, F_SETFD, FD_CLOEXEC) < 0 ||
        file_write_all(STDOUT_FILENO, BOX_READY, strlen(BOX_READY)) < 0)
        return fail("listen");
    daemon_main(HOST_BOX_LISTENER);
}

/* Copies the snapshot into the writable folders with these names, and exits. */
int host_unpack_main(char **names)
{
    for (; *names; names++)
        if (box_view_restore(BOX_LAYERS, *names, false) < 0)
            return fail("copy the snapshot");
    return file_write_all(STDOUT_FILENO, BOX_READY, strlen(BOX_READY)) < 0;
}
