#include "vm/guest/sync/oversize.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/limits.h"
#include "base/map.h"
#include "vm/guest/sync/changes.h"
#include "vm/guest/sync/left_out.h"
#include "vm/guest/sync/mnt_folders.h"

#define LARGE_FILE MIB
/* The server counts a small piece of a file as this many bytes. */
#define OVERHEAD_BYTES 64

/* All three are sets of paths. */
static struct map held;
static struct map released; /* held earlier, and in a report that may not have been committed */
/* The large files that were reported. Only they count as already in the overlay, so that a call
 * need not look at every changed file. The server checks the exact total. */
static struct map delivered;

struct candidate {
    const char *path;
    size_t size;
};

static bool is_sendable(const char *path)
{
    return changes_action(path) == CHANGE_SEND && !left_out_has(path);
}

static size_t size_of(const char *path)
{
    struct stat status;
    if (changes_action(path) != CHANGE_SEND)
        return 0;
    int root = mnt_folders_locate(&path);
    bool exists = fstatat(root, path, &status, AT_SYMLINK_NOFOLLOW) == 0;
    return exists ? (size_t)status.st_size : 0;
}

static int larger_first(const void *a, const void *b)
{
    const struct candidate *first = a, *second = b;
    if (first->size == second->size)
        return strcmp(first->path, second->path);
    return first->size > second->size ? -1 : 1;
}

/* Holds the largest files until the rest fits. Large files of a similar size are held too: they are
 * probably of the same kind, and would take long to send and leave no room for other work. */
static void hold_largest(struct candidate *files, size_t count, size_t total)
{
    size_t similar_size = SIZE_MAX;
    qsort(files, count, sizeof *files, larger_first);
    for (const struct candidate *file = files; file < files + count && file->size; file++) {
        if (total > LIMIT_OVERLAY_BYTES)
            similar_size = MAX(file->size / 2, LARGE_FILE);
        else if (file->size < similar_size)
            return;
        map_add(&held, file->path);
        total -= file->size;
    }
}

static void choose_held(const struct map *changed)
{
    struct candidate *files = xcalloc(changed->count + 1, sizeof *files);
    size_t count = 0, total = 0;
    MAP_EACH(item, changed) {
        files[count] = (struct candidate){item->key, size_of(item->key)};
        total += files[count++].size + OVERHEAD_BYTES;
    }
    MAP_EACH(item, &delivered)
        if (!map_get(changed, item->key) && is_sendable(item->key))
            total += size_of(item->key);
    if (total > LIMIT_OVERLAY_BYTES)
        hold_largest(files, count, total);
    for (size_t i = 0; i < count; i++) {
        if (files[i].size < LARGE_FILE)
            map_remove(&delivered, files[i].path);
        else if (!map_get(&held, files[i].path))
            map_add(&delivered, files[i].path);
    }
    free(files);
}

void oversize_filter(struct list *paths)
{
    struct map changed = {0};
    MAP_EACH(item, &held)
        map_add(&released, item->key);
    map_release(&held, NULL);
    MAP_EACH(item, &released)
        if (is_sendable(item->key))
            map_add(&changed, item->key);
    for (size_t i = 0; i < paths->count; i++)
        map_add(&changed, paths->items[i]);
    if (changed.count)
        choose_held(&changed);
    list_release(paths);
    MAP_EACH(item, &changed)
        if (!map_get(&held, item->key))
            list_add(paths, item->key);
    list_sort(paths);
    map_release(&changed, NULL);
}

void oversize_acknowledge(void)
{
    map_release(&released, NULL);
}

void oversize_mark_left_out(bool is_marked)
{
    MAP_EACH(item, &held) {
        if (is_marked)
            left_out_set(item->key, false, LEFT_OUT_OVER_LIMIT);
        else
            left_out_remove(item->key);
    }
}
