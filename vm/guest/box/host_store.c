#include "vm/guest/box/host_store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "vm/box/box_cgroup.h"
#include "vm/box/box_layer.h"
#include "vm/guest/box/host_box.h"

#define EXPIRY "expiry"
#define LAST_SWEEP_FILE "swept"
#define SWEEP_INTERVAL_S 600
/* For an expiry file that is empty, as it can be after a crash. */
#define DEFAULT_LIFETIME_S (2 * SNAPSHOT_LIFETIME_S)

char *host_store_sibling(const char *path, const char *name)
{
    char *root = path_parent(path), *sibling = path_join(root, name);
    free(root);
    return sibling;
}

char *host_store_snapshots(const char *path)
{
    return host_store_sibling(path, "snapshots");
}

static char *expiry_of(const char *path)
{
    char *folder = host_store_sibling(path, EXPIRY), *file = path_join(folder, path_name(path));
    free(folder);
    return file;
}

int host_store_set_lifetime(const char *path, int64_t seconds, struct error *err)
{
    char *folder = host_store_sibling(path, EXPIRY), *file = expiry_of(path);
    mkdir(folder, 0700);
    int fd = open(file, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600), result = 0;
    if (fd < 0 || dprintf(fd, "%lld\n", (long long)seconds) < 0)
        result = error_errno(err, "cannot write %s", file);
    close_fd(&fd);
    free(folder);
    free(file);
    return result;
}

void host_store_renew(const char *path)
{
    char *file = expiry_of(path);
    utimensat(AT_FDCWD, file, NULL, 0);
    free(file);
}

static int remove_box(const char *path, int box, const char *store, struct error *err)
{
    if (box_cgroup_remove(path, err) < 0)
        return -1;
    box_snapshot_release(store, box);
    return folder_remove_at(AT_FDCWD, path) < 0 ? error_errno(err, "cannot remove %s", path) : 0;
}

int host_store_remove(const char *path, struct error *err)
{
    char *store = host_store_snapshots(path), *expiry = expiry_of(path);
    int box = layer_open_folder(AT_FDCWD, path);
    int result = box >= 0 ? remove_box(path, box, store, err)
                          : box_snapshot_delete(store, path_name(path), err);
    if (result == 0)
        unlink(expiry);
    close_fd(&box);
    free(store);
    free(expiry);
    return result;
}

/* Returns 0 if the file is missing. */
static time_t modified_at(const char *file)
{
    struct stat status;
    return stat(file, &status) < 0 ? 0 : status.st_mtime;
}

static bool has_expired(const char *path)
{
    struct buf text = {0};
    char *file = expiry_of(path);
    file_read_at(AT_FDCWD, file, 0, KIB, &text);
    int64_t lifetime = text.size ? strtoll(text.data, NULL, 10) : DEFAULT_LIFETIME_S;
    time_t used_at = modified_at(file);
    buf_release(&text);
    free(file);
    return used_at && time(NULL) - used_at > lifetime;
}

/* A sandbox's folder is locked while the sandbox is being started or saved. */
static void remove_if_expired(const char *path)
{
    if (!has_expired(path))
        return;
    int box = layer_open_folder(AT_FDCWD, path);
    if (box >= 0 && (flock(box, LOCK_EX | LOCK_NB) < 0 || host_box_is_running(box)))
        host_store_renew(path);
    else if (has_expired(path))
        host_store_remove(path, &(struct error){0});
    close_fd(&box);
}

/* Appends the path root/NAME for each expiry file. */
static void list_paths(const char *path, struct list *paths)
{
    struct list names = {0};
    char *folder = host_store_sibling(path, EXPIRY);
    int fd = layer_open_folder(AT_FDCWD, folder);
    folder_list(fd, &names);
    for (size_t i = 0; i < names.count; i++)
        list_take(paths, host_store_sibling(path, names.items[i]));
    close_fd(&fd);
    list_release(&names);
    free(folder);
}

static bool is_sweep_due(const char *path)
{
    char *file = host_store_sibling(path, LAST_SWEEP_FILE);
    bool is_due = llabs(time(NULL) - modified_at(file)) > SWEEP_INTERVAL_S;
    if (is_due) {
        unlink(file);
        file_create_at(AT_FDCWD, file, 0600, "", 0);
    }
    free(file);
    return is_due;
}

/* Only jobs without a sandbox use and sweep the cache of vm/guest/sync/cache.h. Once a host has
 * none of those any more, nothing else would remove it. */
static void remove_unused_file_cache(const char *path)
{
    char *cache = host_store_sibling(path, "cache");
    if (time(NULL) - modified_at(cache) > DEFAULT_LIFETIME_S)
        folder_remove_at(AT_FDCWD, cache);
    free(cache);
}

void host_store_sweep(const char *path)
{
    if (!is_sweep_due(path))
        return;
    struct list paths = {0};
    char *store = host_store_snapshots(path);
    list_paths(path, &paths);
    for (size_t i = 0; i < paths.count; i++)
        remove_if_expired(paths.items[i]);
    box_snapshots_sweep(store);
    remove_unused_file_cache(path);
    list_release(&paths);
    free(store);
}

/* Returns false for a sandbox, and for a snapshot whose layer something else needs too. */
static bool frees_space(const char *path)
{
    struct stat status;
    char *store = host_store_snapshots(path);
    char *link = xformat("%s/" SNAPSHOT_NAMES "/%s", store, path_name(path));
    bool frees = stat(link, &status) == 0 && status.st_nlink == 2;
    free(link);
    free(store);
    return frees;
}

/* Returns the least recently used snapshot that could give way to `path`, or NULL. */
static char *find_oldest(const char *path)
{
    struct list paths = {0};
    const char *dash = strrchr(path_name(path), '-');
    char *oldest = NULL;
    time_t oldest_use = 0;
    if (dash)
        list_paths(path, &paths);
    for (size_t i = 0; i < paths.count; i++) {
        const char *other = paths.items[i];
        char *file = expiry_of(other);
        bool is_own = strncmp(other, path, (size_t)(dash + 1 - path)) == 0;
        if (is_own && !streq(other, path) && frees_space(other) &&
            (!oldest || modified_at(file) < oldest_use)) {
            string_set(&oldest, other);
            oldest_use = modified_at(file);
        }
        free(file);
    }
    list_release(&paths);
    return oldest;
}

void host_store_make_room(const char *path)
{
    char *store = host_store_snapshots(path);
    for (bool removed = true; removed && snapshot_missing_disk_space(store) > 0;) {
        char *oldest = find_oldest(path);
        removed = oldest && host_store_remove(oldest, &(struct error){0}) == 0;
        free(oldest);
    }
    free(store);
}
