#include "vm/guest/box/box_mounts.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/file.h"
#include "base/file_copy.h"
#include "base/path.h"
#include "vm/box/box_layout.h"
#include "vm/guest/box/box_idmap.h"
#include "vm/guest/box/box_view.h"

#define ARGS_PER_MOUNT 3

struct layer {
    const char *kind, *target, *storage;
    char lower[64];
    struct stat status; /* the stat of `lower` */
    uid_t user;
};

static int open_folder(const char *path)
{
    return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

/* Returns true if a part of the path is a symlink in a writable folder. An earlier job may have put
 * it there, and a mount that followed it could show BOX_LOWER or BOX_LAYERS to the next. */
static bool has_planted_link(const char *path)
{
    struct stat status;
    struct statvfs disk;
    if (strlen(path) <= 1)
        return false;
    char *parent = path_parent(path);
    bool has =
        has_planted_link(parent) || (lstat(path, &status) == 0 && S_ISLNK(status.st_mode) &&
                                     (statvfs(parent, &disk) < 0 || !(disk.f_flag & ST_RDONLY)));
    free(parent);
    return has;
}

/* Makes the layer appear to belong to the sandbox's user, so that the job can change it. Returns
 * false if that is not possible. */
static bool make_owned(const struct layer *layer)
{
    if (layer->status.st_uid == layer->user && layer->status.st_gid == layer->user)
        return true;
    return getuid() == 0 && box_idmap(layer->lower, &layer->status, layer->user) == 0;
}

static int copy_folder(const struct layer *layer)
{
    int from = open_folder(layer->lower), to = open_folder(layer->target);
    int result = from < 0 && errno == EACCES ? 0 : file_copy_readable(from, to, layer->user);
    close_fd(&from);
    close_fd(&to);
    return result;
}

static int create_file(int folder, const char *name, mode_t mode, uid_t user)
{
    if (folder_remove_at(folder, name) < 0)
        return -1;
    int fd = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (fd >= 0 && fchown(fd, user, user) < 0)
        close_fd(&fd);
    return fd;
}

static int add_file(const struct layer *layer)
{
    int to = create_file(AT_FDCWD, layer->target, layer->status.st_mode & 0777, layer->user);
    int from = -1, result = -1;
    if (to >= 0 && (!S_ISREG(layer->status.st_mode) || layer->status.st_size > BOX_MAX_COPIED_FILE))
        result = mount(layer->lower, layer->target, NULL, MS_BIND, NULL);
    else if (to >= 0 && (from = open(layer->lower, O_RDONLY | O_CLOEXEC)) >= 0)
        result = file_copy_bytes(from, to);
    close_fd(&from);
    close_fd(&to);
    return result;
}

static int add_layer(struct layer *layer, bool may_mount)
{
    if (has_planted_link(layer->target))
        return 0;
    if (stat(layer->lower, &layer->status) < 0)
        return -1;
    if (!S_ISDIR(layer->status.st_mode))
        return add_file(layer);
    if (may_mount && make_owned(layer) &&
        box_view_mount(layer->target, layer->storage, layer->lower) == 0)
        return 0;
    if (streq(layer->kind, BOX_LAYER_OPTIONAL))
        return 0;
    /* A copy of the user's folder would lack what the snapshot has changed in it. */
    if (box_view_is_saved(layer->storage)) {
        errno = ENOTSUP;
        return -1;
    }
    return copy_folder(layer) < 0 ? -1 : box_view_mark_copied(layer->storage);
}

/* ENOENT is ignored, because an earlier job may have removed the cache that is to be mounted. */
static int bind_mount(const char *from, const char *to)
{
    return mount(from, to, NULL, MS_BIND | MS_REC, NULL) < 0 && errno != ENOENT ? -1 : 0;
}

static int add_alias(const char *from, const char *to)
{
    return has_planted_link(from) || has_planted_link(to) ? 0 : bind_mount(from, to);
}

/* The source is read-only, and the new mount inherits that. */
static int add_setting(const char *from, const char *to)
{
    struct stat status;
    if (stat(from, &status) < 0)
        return errno == ENOENT || errno == EACCES ? 0 : -1;
    int made = S_ISDIR(status.st_mode) ? mkdir(to, 0755) : mknod(to, S_IFREG | 0444, 0);
    return made < 0 && errno != EEXIST ? -1 : bind_mount(from, to);
}

static int write_setting(const char *path, const char *text)
{
    if (file_create_at(AT_FDCWD, path, 0644, text, strlen(text)) < 0)
        return errno == EEXIST ? 0 : -1;
    return chmod(path, 0644);
}

static int finish_settings(uid_t user)
{
    char *passwd = xformat(BOX_PASSWD, user, user), *group = xformat(BOX_GROUP, user);
    struct utsname system;
    uname(&system);
    char *hosts = xformat(BOX_HOSTS, system.nodename);
    bool written = write_setting("/etc/passwd", passwd) == 0 &&
                   write_setting("/etc/group", group) == 0 &&
                   write_setting("/etc/hosts", hosts) == 0;
    free(hosts);
    free(passwd);
    free(group);
    unsigned long flags = MS_BIND | MS_REMOUNT | MS_RDONLY | MS_NOSUID | MS_NODEV;
    return written ? mount(NULL, "/etc", NULL, flags, NULL) : -1;
}

/* Mounts an empty, read-only folder over `folder`. */
static int hide(const char *folder)
{
    return mount("tmpfs", folder, "tmpfs", MS_RDONLY, "size=4k");
}

static int fail(const char *path)
{
    fprintf(stderr, "cannot provide %s in the box: %s\n", path, strerror(errno));
    return -1;
}

/* Mounts an empty file or folder over `path`. XML files get a minimal document, because Maven fails
 * on an empty settings.xml. */
static int cover(const char *path)
{
    struct stat status;
    if (stat(path, &status) < 0)
        return errno == ENOENT || errno == EACCES ? 0 : -1;
    if (S_ISDIR(status.st_mode))
        return hide(path);
    return bind_mount(ends_with(path, ".xml") ? BOX_CONFIG "/empty.xml" : BOX_CONFIG "/empty",
                      path);
}

/* Removes a path, or replaces it with an empty file. Symlinks are not followed, because an earlier
 * job may have planted one in the path. */
static int remove_or_empty(const char *path, bool leaves_empty, uid_t user)
{
    struct stat status;
    int root = open_folder("/"), folder = folder_open_parent(root, path + 1, false);
    int result = 0, fd = -1;
    const char *name = path_name(path);
    if (folder >= 0 && fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
        if (leaves_empty && S_ISREG(status.st_mode)) {
            fd = create_file(folder, name, 0644, user);
            result = fd;
        } else {
            result = folder_remove_at(folder, name);
        }
    } else if (errno != ENOENT && errno != ENOTDIR && errno != ELOOP) {
        result = -1;
    }
    close_fd(&fd);
    close_fd(&folder);
    close_fd(&root);
    return result < 0 ? -1 : 0;
}

static int withhold(const char *file, uid_t user)
{
    struct buf entries = {0};
    int result = file_read_at(AT_FDCWD, file, 0, 256 * MIB, &entries) < 0 ? fail(file) : 0;
    for (size_t at = 0; result == 0 && at < entries.size; at += strlen(entries.data + at) + 1) {
        char action = entries.data[at];
        const char *path = entries.data + at + 1;
        if (action != BOX_WITHHOLD_COVER &&
            remove_or_empty(path, action == BOX_WITHHOLD_EMPTY, user) == 0)
            continue;
        if (cover(path) < 0)
            result = fail(path);
    }
    buf_release(&entries);
    return result;
}

bool box_mounts_have_layer(char **mount_args)
{
    while (*mount_args && (streq(*mount_args, BOX_BIND) || streq(*mount_args, BOX_WITHHOLD) ||
                           streq(*mount_args, BOX_SETTING)))
        mount_args += ARGS_PER_MOUNT;
    return *mount_args;
}

int box_mounts_make(char **mount_args, uid_t user, bool may_mount)
{
    int layers = 0;
    bool has_layer = box_mounts_have_layer(mount_args);
    for (; *mount_args; mount_args += ARGS_PER_MOUNT) {
        struct layer layer = {
            .kind = mount_args[0], .target = mount_args[1], .storage = mount_args[2], .user = user};
        int result;
        if (streq(layer.kind, BOX_WITHHOLD)) {
            if (withhold(layer.target, user) < 0)
                return -1;
            result = cover(layer.target);
        } else if (streq(layer.kind, BOX_BIND)) {
            result = add_alias(mount_args[1], mount_args[2]);
        } else if (streq(layer.kind, BOX_SETTING)) {
            result = add_setting(mount_args[1], mount_args[2]);
        } else if (streq(layer.kind, BOX_LAYER_SAVED)) {
            result = box_view_restore(layer.target, layer.storage, may_mount);
        } else {
            snprintf(layer.lower, sizeof layer.lower, BOX_LOWER "/%d", layers++);
            result = add_layer(&layer, may_mount);
        }
        if (result < 0)
            return fail(layer.target);
    }
    bool has_settings = access(BOX_LOWER "/etc", F_OK) == 0;
    if (has_settings && finish_settings(user) < 0)
        return fail("/etc");
    /* Through these folders a job could read the withheld files and corrupt the overlays. */
    if (((has_layer || has_settings) && hide(BOX_LOWER) < 0) || (has_layer && hide(BOX_LAYERS) < 0))
        return fail(BOX_LAYERS);
    return 0;
}
