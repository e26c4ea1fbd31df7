/* The "disk" mode, which runs before bubblewrap in a local sandbox's folder. It moves the writable
 * folders to a disk of a fixed size, in a mount namespace that ends with the sandbox.
 *
 * Arguments: a device or "" for a tmpfs, its size in bytes, and the command to run next. */
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/file_copy.h"
#include "vm/box/box_layout.h"
#include "vm/guest/guest.h"

static int fail(const char *action)
{
    fprintf(stderr, "cannot %s: %s\n", action, strerror(errno));
    return 1;
}

static int write_setting(const char *path, const char *text)
{
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    int result = file_write_all(fd, text, strlen(text));
    close_fd(&fd);
    return result;
}

static int enter_namespace(void)
{
    char users[32], groups[32];
    snprintf(users, sizeof users, "%u %u 1", geteuid(), geteuid());
    snprintf(groups, sizeof groups, "%u %u 1", getegid(), getegid());
    if (geteuid() != 0 &&
        (unshare(CLONE_NEWUSER) < 0 || write_setting("/proc/self/setgroups", "deny") < 0 ||
         write_setting("/proc/self/uid_map", users) < 0 ||
         write_setting("/proc/self/gid_map", groups) < 0))
        return -1;
    if (unshare(CLONE_NEWNS) < 0)
        return -1;
    return mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL);
}

static int mount_disk(const char *device, const char *size)
{
    char options[96];
    /* The number of inodes is limited too, because even empty files use memory. */
    snprintf(options, sizeof options, "mode=755,size=%s,nr_inodes=%llu", size,
             strtoull(size, NULL, 10) / (4 * KIB));
    if (*device)
        return mount(device, BOX_DISK_FOLDER, "ext4", MS_NOSUID | MS_NODEV,
                     "noinit_itable,discard");
    return mount("tmpfs", BOX_DISK_FOLDER, "tmpfs", MS_NOSUID | MS_NODEV, options);
}

static int fill_disk(void)
{
    int disk = open(BOX_DISK_FOLDER, O_RDONLY | O_DIRECTORY | O_CLOEXEC), result = 0;
    for (size_t i = 0; result == 0 && i < COUNT(box_writable); i++) {
        const char *name = box_writable[i].name;
        char *copy = xformat(BOX_DISK_FOLDER "/%s", name);
        result = file_copy_folder(AT_FDCWD, disk, name);
        if (result == 0)
            result = mount(copy, name, NULL, MS_BIND, NULL);
        free(copy);
    }
    if (result == 0)
        result = file_copy_folder(AT_FDCWD, disk, "layers");
    if (result == 0)
        result = mount(BOX_DISK_FOLDER "/layers", "layers", NULL, MS_BIND, NULL);
    close_fd(&disk);
    return result;
}

int box_disk_main(char **arguments)
{
    if (enter_namespace() < 0)
        return fail("make a namespace for the disk");
    if (mount_disk(arguments[0], arguments[1]) < 0)
        return fail("mount the disk");
    if (fill_disk() < 0)
        return fail("fill the disk");
    execvp(arguments[2], arguments + 2);
    return fail("run bwrap");
}
