#include "vm/guest/container.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/file_copy.h"
#include "base/path.h"
#include "vm/container_layout.h"
#include "vm/guest/box/box_renames.h"
#include "vm/guest/guest.h"
#include "vm/guest/limits/limits.h"

/* From linux/magic.h; musl has no kernel headers. */
enum { OVERLAY_MAGIC = 0x794c7630, FUSE_MAGIC = 0x65735546 };
#define TEMPORARY_NAME ".reins-moved"

static struct stat marker;

const struct stat *container_base_marker(void)
{
    return marker.st_mode ? &marker : NULL;
}

/* A saved state has the folder of the guest that ran in it before. */
static void remove_earlier_folders(void)
{
    struct list names = {0};
    int all = open(CONTAINER_JOBS, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    folder_list(all, &names);
    for (size_t i = 0; i < names.count; i++)
        if (starts_with(names.items[i], "reins-") &&
            !streq(names.items[i], path_name(guest.folder)))
            folder_remove_at(all, names.items[i]);
    close_fd(&all);
    list_release(&names);
}

static bool refuses_rename(int parent, const char *name, const char *other)
{
    if (renameat(parent, name, parent, other) < 0)
        return errno == EXDEV;
    renameat(parent, other, parent, name);
    return false;
}

/* A write copies up each folder above the file, which gives them a new ctime. That tells nothing if
 * the overlay can move a lower folder, whose contents then keep their old one. */
static void read_marker(void)
{
    if (!refuses_rename(AT_FDCWD, CONTAINER_BASE_MARKER, "/" TEMPORARY_NAME) ||
        lstat(CONTAINER_BASE_MARKER, &marker) < 0 ||
        nanoseconds(marker.st_ctim) >= clock_nanoseconds(CLOCK_REALTIME_COARSE))
        marker = (struct stat){0};
}

/* The engine's seccomp profile or the host's ptrace policy may forbid it. */
static bool can_inspect_children(void)
{
    static const char byte = 1;
    struct trapped_call child = {.thread = fork()};
    if (child.thread < 0)
        return false;
    while (child.thread == 0)
        pause();
    bool can = trapped_read(&child, (uintptr_t)&byte, &(char){0}, 1) == 1 &&
               trapped_shares(&child, "ns/mnt");
    kill(child.thread, SIGKILL);
    waitpid(child.thread, NULL, 0);
    return can;
}

static bool supervise_renames(void)
{
    struct supervisor_options options = {.renames = true, .in_container = true};
    box_renames_add_layer("/");
    return can_inspect_children() && box_supervisor_start(&options) == 0;
}

static int replace_with_copy(int parent, const char *name)
{
    if (mkdirat(parent, TEMPORARY_NAME, 0700) < 0)
        return -1;
    int staging = openat(parent, TEMPORARY_NAME, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool replaced = file_copy_folder(parent, staging, name) == 0 &&
                    folder_remove_at(parent, name) == 0 &&
                    renameat(staging, name, parent, name) == 0;
    close_fd(&staging);
    return replaced ? unlinkat(parent, TEMPORARY_NAME, AT_REMOVEDIR) : -1;
}

/* Moves the workspace's folders to the container's own layer, where they can be renamed. */
static int copy_workspace(void)
{
    struct list names = {0};
    int result = folder_list(guest.workspace_fd, &names);
    marker = (struct stat){0};
    for (size_t i = 0; result == 0 && i < names.count; i++) {
        struct stat status;
        if (fstatat(guest.workspace_fd, names.items[i], &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISDIR(status.st_mode) &&
            refuses_rename(guest.workspace_fd, names.items[i], TEMPORARY_NAME))
            result = replace_with_copy(guest.workspace_fd, names.items[i]);
    }
    list_release(&names);
    return result;
}

/* Adds to what `reins check` shows. */
static void describe(const char *text)
{
    int fd = openat(guest.folder_fd, BOX_LIMITS_FILE, O_WRONLY | O_APPEND | O_CLOEXEC);
    dprintf(fd, "; %s", text);
    close_fd(&fd);
}

int container_start(const char *limits)
{
    struct statfs root = {0};
    remove_earlier_folders();
    if (limits_start_in_container(limits) < 0)
        return -1;
    statfs("/", &root);
    if (root.f_type == OVERLAY_MAGIC)
        read_marker();
    if (root.f_type != OVERLAY_MAGIC && root.f_type != FUSE_MAGIC) {
        describe("the workspace is a copy or a clone, since the engine does not use overlays");
    } else if (supervise_renames()) {
        describe("the workspace is a copy-on-write view");
    } else if (streq(guest.workspace, CONTAINER_WORKSPACE)) {
        describe("the workspace is a copy, since renames cannot be intercepted");
        return copy_workspace();
    } else {
        describe("the image's folders cannot be renamed, since renames cannot be intercepted");
    }
    return 0;
}
