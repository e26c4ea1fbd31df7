#include "base/file_copy.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/file.h"
#include "base/map.h"

#define MAX_DEPTH 200
#define CLONE_FILE _IOW(0x94, 9, int) /* FICLONE; musl has no kernel headers */

struct copy {
    int top;           /* the target folder */
    struct buf path;   /* of the entry being created, relative to `top` */
    struct map linked; /* inode to first path, for files with several hard links */
    int depth;
    bool links_files; /* see file_link_tree */
    /* The copy's owner, and unreadable or existing files are skipped; NULL keeps the owners. */
    const uid_t *owner;
};

static int copy_range(int from, int to, off_t at, off_t end)
{
    if (lseek(to, at, SEEK_SET) < 0)
        return -1;
    ssize_t moved = 1;
    while (at < end && moved > 0)
        moved = sendfile(to, from, &at, (size_t)(end - at));
    return moved < 0 ? -1 : 0;
}

int file_copy_bytes(int from, int to)
{
    if (ioctl(to, CLONE_FILE, from) == 0)
        return 0;
    off_t size = lseek(from, 0, SEEK_END), end = 0;
    while (end < size) {
        off_t at = lseek(from, end, SEEK_DATA);
        if (at < 0)
            break;
        end = lseek(from, at, SEEK_HOLE);
        if (end < 0 || copy_range(from, to, at, end) < 0)
            return -1;
    }
    return end == size ? 0 : ftruncate(to, size);
}

/* Overlayfs uses extended attributes to mark the folders that hide the layer below. */
static void copy_attributes(int from, int to)
{
    char names[4 * KIB], value[4 * KIB];
    ssize_t size = flistxattr(from, names, sizeof names);
    for (char *name = names; name - names < size; name += strlen(name) + 1) {
        ssize_t got = fgetxattr(from, name, value, sizeof value);
        if (got >= 0 && (starts_with(name, "user.") || starts_with(name, "trusted.overlay.")))
            fsetxattr(to, name, value, (size_t)got, 0);
    }
}

static int copy_status(const struct copy *c, const struct stat *status, int to, const char *name)
{
    if (geteuid() == 0 && fchownat(to, name, c->owner ? *c->owner : status->st_uid,
                                   c->owner ? *c->owner : status->st_gid, AT_SYMLINK_NOFOLLOW) < 0)
        return -1;
    if (!S_ISLNK(status->st_mode) && fchmodat(to, name, status->st_mode & 01777, 0) < 0)
        return -1;
    return utimensat(to, name, (struct timespec[]){status->st_atim, status->st_mtim},
                     AT_SYMLINK_NOFOLLOW);
}

static int copy_entry(struct copy *c, int from, int to, const char *name);

static int copy_children(struct copy *c, int source, int target)
{
    struct list names = {0};
    errno = ELOOP;
    int result = ++c->depth > MAX_DEPTH ? -1 : folder_list(source, &names);
    for (size_t i = 0; result == 0 && i < names.count; i++)
        result = copy_entry(c, source, target, names.items[i]);
    c->depth--;
    list_release(&names);
    return result;
}

static int open_target(int to, const char *name, bool folder)
{
    if (!folder)
        return openat(to, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (mkdirat(to, name, 0700) < 0 && errno != EEXIST)
        return -1;
    return openat(to, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static int copy_content(struct copy *c, int handle, const struct stat *status, int to,
                        const char *name)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", handle);
    bool folder = S_ISDIR(status->st_mode);
    mode_t needed = folder ? 0500 : 0400;
    bool is_unreadable = geteuid() != 0 && (status->st_mode & needed) != needed;
    if (is_unreadable)
        chmod(path, status->st_mode | needed);
    int source = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), result = -1;
    int target = source < 0 ? -1 : open_target(to, name, folder);
    if (target >= 0) {
        copy_attributes(source, target);
        result = folder ? copy_children(c, source, target) : file_copy_bytes(source, target);
    }
    if (is_unreadable)
        chmod(path, status->st_mode);
    close_fd(&source);
    close_fd(&target);
    return result;
}

/* Creates a hard link if this inode was copied before. Otherwise remembers it and returns false. */
static bool link_to_first(struct copy *c, const struct stat *status, int to, const char *name)
{
    char inode[48];
    snprintf(inode, sizeof inode, "%llx:%llx", (unsigned long long)status->st_dev,
             (unsigned long long)status->st_ino);
    const char *first = map_get(&c->linked, inode);
    if (!first)
        map_put(&c->linked, inode, xstrdup(c->path.data));
    return first && linkat(c->top, first, to, name, 0) == 0;
}

static int copy_handle(struct copy *c, int handle, int to, const char *name)
{
    struct stat status;
    char target[4 * KIB + 1] = "";
    int result = fstat(handle, &status);
    if (result < 0)
        return -1;
    if (S_ISREG(status.st_mode) && status.st_nlink > 1 && link_to_first(c, &status, to, name))
        return 0;
    if (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode))
        result = copy_content(c, handle, &status, to, name);
    else if (S_ISLNK(status.st_mode))
        result = readlinkat(handle, "", target, 4 * KIB) < 0 ? -1 : symlinkat(target, to, name);
    else if (S_ISFIFO(status.st_mode) || (S_ISCHR(status.st_mode) && !status.st_rdev))
        result = mknodat(to, name, status.st_mode, 0); /* device 0 is an overlayfs whiteout */
    else
        return 0;
    return result < 0 ? -1 : copy_status(c, &status, to, name);
}

static int copy_entry(struct copy *c, int from, int to, const char *name)
{
    if (c->links_files && linkat(from, name, to, name, 0) == 0)
        return 0;
    size_t mark = c->path.size;
    int only_folder = mark || c->links_files ? 0 : O_DIRECTORY;
    int handle = openat(from, name, O_PATH | O_NOFOLLOW | O_CLOEXEC | only_folder);
    if (handle < 0)
        return errno == ENOENT && mark ? 0 : -1;
    buf_printf(&c->path, "%s%s", mark ? "/" : "", name);
    int result = copy_handle(c, handle, to, name);
    if (result < 0 && (errno == EACCES || errno == EEXIST) && c->owner)
        result = 0;
    buf_resize(&c->path, mark);
    close_fd(&handle);
    return result;
}

static int copy_top(struct copy c, int from, const char *name)
{
    int result = copy_entry(&c, from, c.top, name);
    buf_release(&c.path);
    map_release(&c.linked, free);
    return result;
}

int file_copy_folder(int from, int to, const char *name)
{
    return copy_top((struct copy){.top = to}, from, name);
}

int file_link_tree(int from, int to, const char *name)
{
    return copy_top((struct copy){.top = to, .links_files = true}, from, name);
}

int file_copy_readable(int from, int to, uid_t owner)
{
    return copy_top((struct copy){.top = to, .owner = &owner}, from, ".");
}
