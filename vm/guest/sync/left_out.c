#include "vm/guest/sync/left_out.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/ignore.h"
#include "base/map.h"
#include "base/path.h"
#include "vm/guest/sync/mnt_folders.h"

/* A folder with more entries than this is probably build output, and is reported as a whole. */
#define MAX_NAMED_IN_FOLDER 12

struct item {
    bool is_folder;
    enum left_out_reason reason;
};

static struct map items;
static struct map reported; /* the paths already returned as new; folders end with a slash */

void left_out_set(const char *path, bool is_folder, enum left_out_reason reason)
{
    struct item *item = NEW(struct item);
    *item = (struct item){is_folder, reason};
    free(map_put(&items, path, item));
}

void left_out_remove(const char *path)
{
    free(map_remove(&items, path));
}

bool left_out_has(const char *path)
{
    return map_get(&items, path);
}

void left_out_clear(void)
{
    map_release(&items, free);
    map_release(&reported, NULL);
}

static void sort_and_cap(struct list *list)
{
    list_sort(list);
    while (list->count > MAX_LEFT_OUT)
        string_set(&list->items[--list->count], NULL);
}

void left_out_list(struct list *paths)
{
    MAP_EACH(entry, &items) {
        const struct item *item = entry->value;
        list_take(paths, xformat("%s%s", entry->key, item->is_folder ? "/" : ""));
    }
    sort_and_cap(paths);
}

bool left_out_is_cache(const char *path, bool is_folder)
{
    static struct ignore caches;
    if (!caches.count)
        ignore_add(&caches, "", ignore_defaults);
    return ignore_matches(&caches, path, is_folder);
}

/* Lists the files under a folder. Gives up and returns false after more than `*budget` entries. */
static bool list_small_folder(const char *folder, struct list *files, int *budget)
{
    const char *below = folder;
    int root = mnt_folders_locate(&below);
    int fd = openat(root, below, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *stream = fd < 0 ? NULL : fdopendir(fd);
    bool is_small = stream != NULL;
    for (const struct dirent *entry; is_small && (entry = readdir(stream));) {
        struct stat status;
        if (streq(entry->d_name, ".") || streq(entry->d_name, "..") ||
            fstatat(fd, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0)
            continue;
        char *path = path_join(folder, entry->d_name);
        bool is_wanted = !left_out_is_cache(path, S_ISDIR(status.st_mode));
        is_small = --*budget >= 0;
        if (is_small && is_wanted && S_ISDIR(status.st_mode))
            is_small = list_small_folder(path, files, budget);
        else if (is_wanted)
            list_add(files, path);
        free(path);
    }
    if (stream)
        closedir(stream);
    else
        close_fd(&fd);
    return is_small;
}

static void report_item(const char *path, const struct item *item, struct list *entries)
{
    struct list paths = {0};
    char *whole = xformat("%s%s", path, item->is_folder ? "/" : "");
    if (!map_get(&reported, whole) &&
        (!item->is_folder || !list_small_folder(path, &paths, &(int){MAX_NAMED_IN_FOLDER}))) {
        list_release(&paths);
        list_add(&paths, whole);
    }
    for (size_t i = 0; i < paths.count; i++)
        if (map_add(&reported, paths.items[i]))
            list_take(entries, xformat("%c%s", item->reason, paths.items[i]));
    list_release(&paths);
    free(whole);
}

void left_out_take_new(struct list *entries)
{
    MAP_EACH(entry, &items) {
        const struct item *item = entry->value;
        bool is_cache_file = left_out_is_cache(entry->key, item->is_folder) &&
                             (item->reason == LEFT_OUT_IGNORED || !mnt_folders_have(entry->key));
        if (item->reason != LEFT_OUT_NOT_WORK && !is_cache_file)
            report_item(entry->key, item, entries);
    }
    sort_and_cap(entries);
}
