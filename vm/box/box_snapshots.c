/* Using and deleting snapshots. box_snapshot_save.c creates them. */
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/map.h"
#include "base/path.h"
#include "vm/box/box_layer.h"

/* Verifying takes a stat of each file. A layer with more entries than this is verified only once in
 * VERIFY_INTERVAL_S, and after the machine has restarted. */
#define MAX_ALWAYS_VERIFIED 2000
#define VERIFY_INTERVAL_S 60

int layer_open_folder(int parent, const char *path)
{
    return openat(parent, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

int layer_open_store(const char *path, struct error *err)
{
    char *names = path_join(path, SNAPSHOT_NAMES);
    int result = access(names, F_OK) == 0 ? 0 : folder_make(names, 0700, err);
    free(names);
    if (result < 0)
        return -1;
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return fd < 0 ? error_errno(err, "cannot open %s", path) : fd;
}

int layer_read_id(int folder, const char *name, struct layer_id *id)
{
    struct buf text = {0};
    *id = (struct layer_id){0};
    int result = file_read_at(folder, name, O_NOFOLLOW, sizeof id->text - 1, &text);
    if (result == 0 && strspn(buf_text(&text), "0123456789abcdef") != text.size) {
        errno = EINVAL;
        result = -1;
    }
    if (result == 0)
        memcpy(id->text, buf_text(&text), text.size);
    buf_release(&text);
    return result;
}

int box_layer_read_info(int parent, const char *path, struct box_layer_info *info)
{
    char *file = path_join(path, LAYER_INFO);
    int fd = openat(parent, file, O_RDONLY | O_CLOEXEC);
    bool is_read = fd >= 0 && read(fd, info, sizeof *info) == sizeof *info;
    close_fd(&fd);
    free(file);
    return is_read ? 0 : -1;
}

char *box_layer_key(const char *upper)
{
    if (!strchr(upper, '/'))
        return xstrdup(upper);
    return xformat("%llx", (unsigned long long)checksum(CHECKSUM_START, upper, strlen(upper)));
}

/* A new link can only be made from an existing one, so a layer with none stays that way. */
void layer_remove_if_unused(int store, const char *id)
{
    struct stat status;
    int layer = layer_open_folder(store, id);
    if (layer < 0)
        return;
    bool is_used = fstatat(layer, LAYER_REF, &status, 0) == 0 && status.st_nlink > 1;
    if (!is_used && flock(layer, LOCK_EX | LOCK_NB) == 0) {
        folder_remove_at(layer, BOX_LAYER_FILES);
        layer_drop(store, layer, LAYER_PARENT);
        folder_remove_at(store, id);
    }
    close_fd(&layer);
}

int layer_drop(int store, int folder, const char *name)
{
    struct layer_id id;
    layer_read_id(folder, name, &id);
    if (folder_remove_at(folder, name) < 0)
        return -1;
    if (*id.text)
        layer_remove_if_unused(store, id.text);
    return 0;
}

int layer_lock_uppers(int box, int operation)
{
    struct stat status;
    int fd = openat(box, UPPERS_FILE, O_RDONLY | O_CLOEXEC);
    if (fd >= 0 && (flock(fd, operation) < 0 || fstat(fd, &status) < 0 || !status.st_nlink))
        close_fd(&fd);
    return fd;
}

static bool was_just_verified(int layer)
{
    struct stat status;
    if (fstatat(layer, LAYER_INFO, &status, 0) < 0)
        return false;
    int64_t age = clock_nanoseconds(CLOCK_REALTIME) - nanoseconds(status.st_mtim);
    return age >= 0 &&
           age < MIN(VERIFY_INTERVAL_S * 1000000000LL, clock_nanoseconds(CLOCK_BOOTTIME));
}

/* A damaged layer loses its info, so that every snapshot that has it fails at once. */
static bool is_intact(int layer)
{
    struct box_layer_info info;
    struct box_tree_size found = {0};
    if (box_layer_read_info(layer, ".", &info) < 0)
        return false;
    bool is_large = info.size.entries > MAX_ALWAYS_VERIFIED;
    if (is_large && was_just_verified(layer))
        return faccessat(layer, BOX_LAYER_FILES, F_OK, 0) == 0;
    if (box_tree_measure(layer, BOX_LAYER_FILES, false, &found) < 0)
        return false;
    if (found.fingerprint != info.size.fingerprint) {
        unlinkat(layer, LAYER_INFO, 0);
        return false;
    }
    if (is_large)
        utimensat(layer, LAYER_INFO, NULL, 0);
    return true;
}

/* A copy of the store that has lost its hard links no longer says which layers are in use. */
static bool holds_layer(int holder, int layer)
{
    struct stat link, ref;
    return fstatat(holder, LAYER_PARENT, &link, 0) == 0 &&
           fstatat(layer, LAYER_REF, &ref, 0) == 0 && link.st_ino == ref.st_ino;
}

/* Appends the layers below `holder`. Returns false if one of them is damaged. */
static bool list_layers(const char *path, int store, int holder, struct list *layers)
{
    struct layer_id id;
    if (layer_read_id(holder, LAYER_PARENT, &id) < 0)
        return false;
    if (!*id.text)
        return true;
    list_take(layers, path_join(path, id.text));
    int layer = layer_open_folder(store, id.text);
    bool is_whole = layer >= 0 && layers->count <= MAX_BOX_LAYERS && holds_layer(holder, layer) &&
                    is_intact(layer) && list_layers(path, store, layer, layers);
    close_fd(&layer);
    return is_whole;
}

int box_snapshot_use(const char *store_path, const char *name, int box, struct list *layers,
                     struct error *err)
{
    if (!name) {
        if (file_create_at(box, LAYER_PARENT, 0600, "", 0) < 0 && errno != EEXIST)
            return error_errno(err, "cannot write in the box's folder");
        return 0;
    }
    int store = layer_open_store(store_path, err), result = store < 0 ? -1 : 0;
    char *link = path_join(SNAPSHOT_NAMES, name);
    if (result == 0 && linkat(store, link, box, LAYER_PARENT, 0) < 0 && errno != ENOENT)
        result = error_errno(err, "cannot use the snapshot %s/%s", store_path, link);
    if (result == 0 && (!list_layers(store_path, store, box, layers) || !layers->count))
        result = error_set(err, ERR_NOT_FOUND, NULL, "the snapshot %s is missing or damaged", name);
    close_fd(&store);
    free(link);
    return result;
}

int box_snapshot_allow(int box, const struct list *uppers, struct error *err)
{
    struct buf text = {0};
    for (size_t i = 0; i < uppers->count; i++)
        buf_add(&text, uppers->items[i], strlen(uppers->items[i]) + 1);
    unlinkat(box, UPPERS_FILE, 0);
    int result = file_create_at(box, UPPERS_FILE, 0600, buf_text(&text), text.size);
    if (result < 0)
        error_fill_errno(err, "cannot write in the box's folder");
    buf_release(&text);
    return result;
}

void box_snapshot_release(const char *store_path, int box)
{
    int lock = layer_lock_uppers(box, LOCK_EX);
    unlinkat(box, UPPERS_FILE, 0);
    close_fd(&lock);
    int store = open(store_path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (box >= 0)
        layer_drop(store, box, LAYER_PARENT);
    close_fd(&store);
}

int box_snapshot_delete(const char *store_path, const char *name, struct error *err)
{
    int store = layer_open_store(store_path, err), result = store < 0 ? -1 : 0;
    char *link = path_join(SNAPSHOT_NAMES, name);
    if (result == 0 && layer_drop(store, store, link) < 0)
        result = error_errno(err, "cannot remove %s/%s", store_path, link);
    close_fd(&store);
    free(link);
    return result;
}

/* A process that is saving a layer holds a shared lock on the store. So the layers that are listed
 * under an exclusive lock are complete, or were abandoned. */
void box_snapshots_sweep(const char *store_path)
{
    struct list ids = {0};
    int store = open(store_path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (store >= 0 && flock(store, LOCK_EX | LOCK_NB) == 0) {
        folder_list(store, &ids);
        flock(store, LOCK_UN);
    }
    for (size_t i = 0; i < ids.count; i++)
        if (!streq(ids.items[i], SNAPSHOT_NAMES))
            layer_remove_if_unused(store, ids.items[i]);
    close_fd(&store);
    list_release(&ids);
}
