#include "vm/drivers/local/replaced_layers.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "vm/box/box_snapshots.h"

/* Returns true if there is anything but an empty folder at `path`, or a file or a whiteout on the
 * way to it. With `allows_files`, the folder need not be empty. */
static bool is_occupied(int root, const char *path, bool allows_files)
{
    struct list names = {0};
    int parent = folder_open_parent(root, path, false), fd = -1;
    if (parent >= 0)
        fd = openat(parent, path_name(path), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    bool occupied = fd < 0 && errno != ENOENT;
    if (fd >= 0 && !allows_files && folder_list(fd, &names) == 0)
        occupied = names.count > 0;
    close_fd(&fd);
    close_fd(&parent);
    list_release(&names);
    return occupied;
}

/* Returns where a layer of a snapshot has the mount point, relative to its BOX_LAYER_FILES. */
static char *saved_mount_point(const struct layer *layer)
{
    const char *hoisted = path_inside(layer->mount_point, LAYERS_HOIST_TREE);
    if (!hoisted)
        return xstrdup(layer->mount_point);
    char *key = box_layer_key(LAYERS_HOIST_TREE), *path = path_join(key, hoisted);
    free(key);
    return path;
}

/* Returns true if the folder was copied, and so is an ordinary one now, or was removed. A mount
 * point is made in the upper layer, so removing it leaves no whiteout. */
static bool was_unmounted(int files, const char *mount_point, const struct layer *layer)
{
    struct stat status;
    char *upper = path_join(layer->storage, "upper"), *key = box_layer_key(upper);
    char *marker = xformat("%s" BOX_LAYER_FULL, key);
    bool is_missing = fstatat(files, mount_point, &status, AT_SYMLINK_NOFOLLOW) < 0;
    bool unmounted = faccessat(files, is_missing ? key : marker, F_OK, 0) == 0;
    free(upper);
    free(key);
    free(marker);
    return unmounted;
}

/* A base may have files under a mount, but a link that it has in the mount's place wins. */
bool layer_is_replaced_in_snapshot(const struct layer *layer, const struct list *saved,
                                   bool is_folder)
{
    char *path = saved_mount_point(layer);
    bool replaced = false;
    for (size_t i = 0; !replaced && i < saved->count; i++) {
        struct box_layer_info info = {0};
        char *files = path_join(saved->items[i], BOX_LAYER_FILES);
        int fd = open(files, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        box_layer_read_info(AT_FDCWD, saved->items[i], &info);
        replaced = is_occupied(fd, path, is_folder && info.kind == SNAPSHOT_BASE) ||
                   was_unmounted(fd, path, layer);
        close_fd(&fd);
        free(files);
    }
    free(path);
    return replaced;
}

bool layer_is_replaced_in_box(const struct layer *layer, int box)
{
    struct stat status;
    if (fstatat(box, layer->mount_point, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return faccessat(box, layer->storage, F_OK, 0) == 0;
    return is_occupied(box, layer->mount_point, false);
}
