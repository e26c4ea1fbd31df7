#include "overlay/stat_cache.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"

struct stamp {
    int64_t modified, changed, size;
    uint64_t inode;
};

static struct stamp stamp_of(const struct stat *status)
{
    return (struct stamp){nanoseconds(status->st_mtim), nanoseconds(status->st_ctim),
                          status->st_size, status->st_ino};
}

void stat_cache_open(struct stat_cache *stat_cache, const char *folder, const char *key,
                     uint32_t version, struct blobs *blobs)
{
    *stat_cache =
        (struct stat_cache){.began = clock_nanoseconds(CLOCK_REALTIME), .version = version};
    struct error err;
    if (!folder)
        return;
    if (folder_make(folder, 0700, &err) < 0) {
        log_failure(LOG_WARN, &err, "scanning without a stat cache");
        return;
    }
    struct hash name = hash_of(key, strlen(key));
    stat_cache->path = xformat("%s/%s", folder, hash_hex(&name).text);
    if (file_read_at(AT_FDCWD, stat_cache->path, 0, LIMIT_FILE, &stat_cache->stamps) < 0 ||
        stat_cache->stamps.size < sizeof version + sizeof stat_cache->hash ||
        memcmp(stat_cache->stamps.data, &version, sizeof version) != 0)
        return;
    buf_drop_front(&stat_cache->stamps, sizeof version);
    memcpy(&stat_cache->hash, stat_cache->stamps.data, sizeof stat_cache->hash);
    buf_drop_front(&stat_cache->stamps, sizeof stat_cache->hash);
    if (tree_load(blobs, &stat_cache->hash, &stat_cache->tree, &err) < 0)
        log_failure(LOG_DEBUG, &err, "the stat cache is out of date");
    else if (stat_cache->stamps.size != tree_count(stat_cache->tree) * sizeof(struct stamp))
        tree_set(&stat_cache->tree, NULL);
}

const struct entry *stat_cache_find(const struct stat_cache *stat_cache, const char *path,
                                    const struct stat *status)
{
    const struct entry *entry = tree_find(stat_cache->tree, path);
    if (!entry || entry->mode != mode_from_stat(status->st_mode))
        return NULL;
    struct stamp now = stamp_of(status);
    const char *then =
        stat_cache->stamps.data + (size_t)(entry - stat_cache->tree->entries) * sizeof now;
    return memcmp(then, &now, sizeof now) == 0 ? entry : NULL;
}

void stat_cache_note(struct stat_cache *stat_cache, const char *path, const struct stat *status)
{
    struct stamp stamp = stamp_of(status);
    if (stat_cache->path && !stamp_is_recent(stamp.changed, stat_cache->began))
        free(map_put(&stat_cache->fresh, path, xmemdup(&stamp, sizeof stamp)));
}

void stat_cache_save(struct stat_cache *stat_cache, const struct tree *tree,
                     const struct hash *hash)
{
    static const struct stamp unknown = {.size = -1};
    struct buf bytes = {0};
    struct error err;
    if (!stat_cache->path)
        return;
    buf_add(&bytes, &stat_cache->version, sizeof stat_cache->version);
    buf_add(&bytes, hash, sizeof *hash);
    size_t header = bytes.size;
    for (size_t i = 0; i < tree_count(tree); i++) {
        const void *stamp = map_get(&stat_cache->fresh, tree->entries[i].path);
        buf_add(&bytes, stamp ? stamp : &unknown, sizeof unknown);
    }
    bool has_changed =
        !hash_equal(hash, &stat_cache->hash) || bytes.size - header != stat_cache->stamps.size ||
        memcmp(bytes.data + header, buf_text(&stat_cache->stamps), stat_cache->stamps.size) != 0;
    if (has_changed && file_replace(stat_cache->path, 0600, bytes.data, bytes.size, &err) < 0)
        log_failure(LOG_WARN, &err, "cannot save the stat cache");
    buf_release(&bytes);
}

void stat_cache_release(struct stat_cache *stat_cache)
{
    free(stat_cache->path);
    tree_drop(stat_cache->tree);
    buf_release(&stat_cache->stamps);
    map_release(&stat_cache->fresh, free);
}
