#include "vm/guest/box/box_view.h"

#include <errno.h>
#include <fcntl.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/file.h"
#include "base/file_copy.h"
#include "base/path.h"
#include "vm/box/box_layout.h"
#include "vm/box/box_snapshots.h"
#include "vm/guest/box/box_renames.h"

/* The snapshot's layers that show through in one folder, highest first. */
struct lowers {
    struct list paths;
    struct buf kinds; /* the snapshot_kind of each */
};

static struct lowers find_lowers(const char *upper)
{
    struct lowers lowers = {0};
    char *key = box_layer_key(upper);
    for (int number = 0, is_last = false; !is_last; number++) {
        struct box_layer_info info;
        char *layer = xformat(BOX_SAVED_LAYER "%d", number);
        char *path = xformat("%s/" BOX_LAYER_FILES "/%s", layer, key);
        char *marker = xformat("%s" BOX_LAYER_FULL, path);
        is_last = box_layer_read_info(AT_FDCWD, layer, &info) < 0;
        if (!is_last && access(path, F_OK) == 0) {
            list_add(&lowers.paths, path);
            buf_putc(&lowers.kinds, (char)info.kind);
            is_last = access(marker, F_OK) == 0;
        }
        free(marker);
        free(path);
        free(layer);
    }
    free(key);
    return lowers;
}

static void lowers_release(struct lowers *lowers)
{
    list_release(&lowers->paths);
    buf_release(&lowers->kinds);
}

bool box_view_is_saved(const char *upper)
{
    struct lowers lowers = find_lowers(upper);
    bool is_saved = lowers.paths.count > 0;
    lowers_release(&lowers);
    return is_saved;
}

/* Returns a new, empty folder, relative to BOX_LAYERS, which becomes the working folder. */
static char *make_work_folder(const char *upper)
{
    char *key = box_layer_key(upper), *work = path_join(BOX_WORK, key);
    if (chdir(BOX_LAYERS) < 0 || (mkdir(BOX_WORK, 0700) < 0 && errno != EEXIST) ||
        folder_remove_at(AT_FDCWD, work) < 0 || mkdir(work, 0700) < 0)
        string_set(&work, NULL);
    free(key);
    return work;
}

/* The option's value cannot name a path with a comma, so overlayfs gets a descriptor's. */
static int mount_layers(const char *target, int upper, const char *work, const struct list *lowers)
{
    struct buf options = {0};
    for (size_t i = 0; i < lowers->count; i++)
        buf_printf(&options, "%s%s", i ? ":" : "lowerdir=", lowers->items[i]);
    /* "volatile" avoids a sync for each file that is copied up, and a sync of the whole disk at
     * unmount. The features that are turned off would tie the upper layer to this very mount. */
    buf_printf(&options, ",upperdir=/proc/self/fd/%d,workdir=%s,volatile,index=off,metacopy=off",
               upper, work);
    bool is_trusted = setxattr(work, "trusted.overlay.opaque", "n", 1, 0) == 0;
    buf_puts(&options, is_trusted ? ",redirect_dir=off" : ",userxattr");
    int result = mount("overlay", target, "overlay", MS_NOSUID | MS_NODEV, options.data);
    buf_release(&options);
    return result;
}

int box_view_mount(const char *target, const char *upper, const char *bottom)
{
    struct lowers lowers = find_lowers(upper);
    char *work = make_work_folder(upper);
    int fd = open(upper, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (bottom)
        list_add(&lowers.paths, bottom);
    int result = work ? mount_layers(target, fd, work, &lowers.paths) : -1;
    if (result == 0)
        box_renames_add_layer(target);
    close_fd(&fd);
    free(work);
    lowers_release(&lowers);
    return result;
}

/* Lists the outermost mount points inside `folder`, relative to it. */
static int list_mounts_in(const char *folder, struct list *inside)
{
    struct list all = {0};
    FILE *table = setmntent("/proc/self/mounts", "r");
    if (!table)
        return -1;
    for (const struct mntent *entry; (entry = getmntent(table));) {
        const char *rest = path_inside(entry->mnt_dir, folder);
        if (rest && *rest)
            list_add(&all, rest);
    }
    endmntent(table);
    list_sort(&all);
    for (size_t i = 0; i < all.count; i++) {
        bool is_nested = false;
        for (size_t j = 0; j < inside->count; j++)
            is_nested |= path_inside(all.items[i], inside->items[j]) != NULL;
        if (!is_nested)
            list_add(inside, all.items[i]);
    }
    list_release(&all);
    return 0;
}

/* The overlay covers what bubblewrap has mounted inside `target`, such as a toolchain in /tmp.
 * Their mount points are in the upper layer, so they can be mounted on the overlay again. */
static int mount_again(int covered, const char *target, const struct list *inside)
{
    int result = 0;
    for (size_t i = 0; result == 0 && i < inside->count; i++) {
        char *from = xformat("/proc/self/fd/%d/%s", covered, inside->items[i]);
        char *to = path_join(target, inside->items[i]);
        result = mount(from, to, NULL, MS_BIND | MS_REC, NULL);
        free(from);
        free(to);
    }
    return result;
}

static int show_read_only(const char *source, const char *name)
{
    struct statvfs disk;
    char *target = path_join(BOX_CHANGES, name);
    int result = -1;
    if (mkdir(target, 0755) == 0 && mount(source, target, NULL, MS_BIND, NULL) == 0 &&
        statvfs(target, &disk) == 0)
        result = mount(NULL, target, NULL,
                       MS_BIND | MS_REMOUNT | MS_RDONLY | MS_NOSUID | MS_NODEV |
                           (disk.f_flag & ST_NOEXEC ? MS_NOEXEC : 0),
                       NULL);
    free(target);
    return result;
}

/* Fills BOX_CHANGES, from which the tracker learns where the workspace differs from its base. */
static int show_changes(const char *upper, const struct lowers *lowers)
{
    if (mount("tmpfs", BOX_CHANGES, "tmpfs", MS_NOSUID | MS_NODEV, "size=4k,mode=555") < 0 ||
        show_read_only(upper, BOX_OWN_CHANGES) < 0)
        return -1;
    int result = 0;
    for (size_t i = 0; result == 0 && i < lowers->paths.count; i++) {
        char *name = xformat("%c%zu", lowers->kinds.data[i], i);
        if (*name != SNAPSHOT_BASE)
            result = show_read_only(lowers->paths.items[i], name);
        free(name);
    }
    if (result < 0)
        return -1;
    return mount(NULL, BOX_CHANGES, NULL, MS_BIND | MS_REMOUNT | MS_RDONLY | MS_NOSUID | MS_NODEV,
                 NULL);
}

static int copy_layer(const char *layer, const char *upper)
{
    char *work = make_work_folder(upper);
    int from = open(layer, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int copy = work ? open(work, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    int target = open(upper, O_RDONLY | O_DIRECTORY | O_CLOEXEC), result = -1;
    if (copy >= 0 && file_copy_folder(from, copy, ".") == 0 && fchmod(copy, 0700) == 0)
        result = box_tree_merge(copy, target, true);
    close_fd(&from);
    close_fd(&copy);
    close_fd(&target);
    free(work);
    return result;
}

int box_view_mark_copied(const char *upper)
{
    char *marker = xformat(BOX_LAYERS "/%s" BOX_LAYER_FULL, upper);
    int result = file_create_at(AT_FDCWD, marker, 0644, "", 0);
    free(marker);
    return result < 0 && errno != EEXIST ? -1 : 0;
}

static int copy_layers(const char *upper, const struct list *layers)
{
    for (size_t i = layers->count; i--;)
        if (copy_layer(layers->items[i], upper) < 0)
            return -1;
    return box_view_mark_copied(upper);
}

static int restore(const char *target, const char *upper, const struct lowers *lowers,
                   bool may_mount)
{
    struct list inside = {0};
    int covered = open(target, O_PATH | O_DIRECTORY | O_CLOEXEC), result;
    if (may_mount && list_mounts_in(target, &inside) == 0 &&
        box_view_mount(target, upper, NULL) == 0) {
        result = mount_again(covered, target, &inside);
        if (result == 0 && streq(target, BOX_WORKSPACE))
            result = show_changes(upper, lowers);
    } else {
        result = copy_layers(upper, &lowers->paths);
    }
    close_fd(&covered);
    list_release(&inside);
    return result;
}

int box_view_restore(const char *target, const char *upper, bool may_mount)
{
    struct lowers lowers = find_lowers(upper);
    int result = lowers.paths.count ? restore(target, upper, &lowers, may_mount) : 0;
    lowers_release(&lowers);
    return result;
}
