#include "overlay/stat_sweep.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>

#include "base/file.h"
#include "base/path.h"

#define MAX_THREADS 4
#define MIN_FILES_PER_THREAD 400

struct part {
    const struct stat_cache *stat_cache;
    const atomic_bool *cancelled;
    size_t from, to;
    struct list changed;
    pthread_t thread;
    int root;
    bool has_thread;
};

/* The folder of the file that was looked at last. */
struct cursor {
    const char *path;
    size_t size;
    int fd;
};

/* Opens the folder of `path` unless it is open already, and returns the file's name. */
static const char *enter_parent(struct cursor *cursor, int root, const char *path)
{
    const char *name = path_name(path);
    size_t size = (size_t)(name - path);
    if (cursor->fd >= 0 && size == cursor->size && memcmp(path, cursor->path, size) == 0)
        return name;
    char *folder = xformat("./%.*s", (int)size, path);
    close_fd(&cursor->fd);
    *cursor = (struct cursor){path, size, openat(root, folder, O_PATH | O_DIRECTORY | O_CLOEXEC)};
    free(folder);
    return name;
}

static void *sweep_part(void *argument)
{
    struct part *part = argument;
    const struct stat_cache *cache = part->stat_cache;
    struct cursor cursor = {.fd = -1};
    for (size_t i = part->from; i < part->to && !(part->cancelled && *part->cancelled); i++) {
        struct stat status;
        if (stat_cache_is_input(cache, i))
            continue;
        const char *path = tree_at(cache->tree, i)->path;
        const char *name = enter_parent(&cursor, part->root, path);
        if (fstatat(cursor.fd, name, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
            !stat_cache_matches(cache, i, &status))
            list_add(&part->changed, path);
    }
    close_fd(&cursor.fd);
    return NULL;
}

static size_t count_parts(size_t files)
{
    cpu_set_t cpus;
    size_t wanted = MIN(files / MIN_FILES_PER_THREAD, MAX_THREADS);
    if (wanted < 2 || sched_getaffinity(0, sizeof cpus, &cpus) < 0)
        return 1;
    return MIN(wanted, (size_t)CPU_COUNT(&cpus));
}

void stat_sweep(const struct stat_cache *stat_cache, int root, const atomic_bool *cancelled,
                struct list *changed)
{
    struct part parts[MAX_THREADS];
    size_t files = tree_count(stat_cache->tree), count = count_parts(files);
    for (size_t i = 0; i < count; i++) {
        parts[i] = (struct part){.stat_cache = stat_cache,
                                 .cancelled = cancelled,
                                 .from = files * i / count,
                                 .to = files * (i + 1) / count,
                                 .root = root};
        bool has_thread = i && pthread_create(&parts[i].thread, NULL, sweep_part, &parts[i]) == 0;
        parts[i].has_thread = has_thread;
    }
    for (size_t i = 0; i < count; i++) {
        if (parts[i].has_thread)
            pthread_join(parts[i].thread, NULL);
        else
            sweep_part(&parts[i]);
        list_extend(changed, &parts[i].changed);
        list_release(&parts[i].changed);
    }
}
