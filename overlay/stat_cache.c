/* The file has a header, a stamp for each entry of the tree, and then the result. The stamps need
 * no checksum, because a damaged one only fails to match. */
#include "overlay/stat_cache.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/log.h"

#define FORMAT 0x32746174

struct header {
    uint32_t format, version;
    uint64_t count;
    struct hash tree, result;
};

static const struct stamp no_stamp = {.size = -1}, input_stamp = {.size = -2};

static void parse(struct stat_cache *stat_cache, struct blobs *blobs)
{
    const struct buf *file = &stat_cache->file;
    struct header header;
    struct error err;
    if (file->size < sizeof header)
        return;
    memcpy(&header, file->data, sizeof header);
    if (header.format != FORMAT || header.version != stat_cache->version ||
        header.count > (file->size - sizeof header) / sizeof(struct stamp))
        return;
    if (tree_load(blobs, &header.tree, &stat_cache->tree, &err) < 0) {
        log_failure(LOG_DEBUG, &err, "the stat cache is out of date");
        return;
    }
    size_t start = sizeof header + header.count * sizeof(struct stamp);
    struct hash result = hash_of(file->data + start, file->size - start);
    if (header.count != tree_count(stat_cache->tree) || !hash_equal(&result, &header.result)) {
        tree_set(&stat_cache->tree, NULL);
        return;
    }
    stat_cache->hash = header.tree;
    stat_cache->stamps = (const void *)(file->data + sizeof header);
    stat_cache->result = file->data + start;
    stat_cache->result_size = file->size - start;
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
    if (file_read_at(AT_FDCWD, stat_cache->path, 0, LIMIT_FILE, &stat_cache->file) == 0)
        parse(stat_cache, blobs);
}

bool stat_cache_matches(const struct stat_cache *stat_cache, size_t index,
                        const struct stat *status)
{
    return stamp_matches(&stat_cache->stamps[index], status) &&
           tree_at(stat_cache->tree, index)->mode == mode_from_stat(status->st_mode);
}

/* Returns the count of the tree if it does not have the path. */
static size_t index_of(const struct tree *tree, const char *path)
{
    size_t at = tree_seek(tree, path);
    return at < tree_count(tree) && streq(tree_at(tree, at)->path, path) ? at : tree_count(tree);
}

const struct entry *stat_cache_find(const struct stat_cache *stat_cache, const char *path,
                                    const struct stat *status)
{
    size_t at = index_of(stat_cache->tree, path);
    if (at == tree_count(stat_cache->tree) || !stat_cache_matches(stat_cache, at, status))
        return NULL;
    return tree_at(stat_cache->tree, at);
}

static void add_note(struct stat_cache *stat_cache, const char *path, const struct stamp *stamp)
{
    if (!stat_cache->path)
        return;
    buf_add(&stat_cache->notes, stamp, sizeof *stamp);
    buf_add(&stat_cache->notes, path, strlen(path) + 1);
}

void stat_cache_note(struct stat_cache *stat_cache, const char *path, const struct stat *status)
{
    struct stamp stamp = stamp_of(status);
    add_note(stat_cache, path,
             stamp_is_recent(stamp.changed, stat_cache->began) ? &no_stamp : &stamp);
}

void stat_cache_note_input(struct stat_cache *stat_cache, const char *path)
{
    add_note(stat_cache, path, &input_stamp);
}

bool stat_cache_is_input(const struct stat_cache *stat_cache, size_t index)
{
    return stat_cache->stamps[index].size == input_stamp.size;
}

static void apply_notes(const struct buf *notes, const struct tree *tree, char *stamps)
{
    const size_t size = sizeof(struct stamp);
    size_t index = 0;
    for (size_t at = 0; at < notes->size; index++) {
        const char *path = notes->data + at + size;
        /* A walk meets most files in the tree's order. */
        if (index >= tree_count(tree) || !streq(tree_at(tree, index)->path, path))
            index = index_of(tree, path);
        if (index < tree_count(tree))
            memcpy(stamps + index * size, notes->data + at, size);
        at += size + strlen(path) + 1;
    }
}

void stat_cache_save(struct stat_cache *stat_cache, const struct tree *tree,
                     const struct hash *hash, const struct buf *result, bool keeps_stamps)
{
    struct buf bytes = {0};
    struct error err;
    if (!stat_cache->path)
        return;
    struct header header = {FORMAT, stat_cache->version, tree_count(tree), *hash,
                            hash_of(buf_text(result), result->size)};
    buf_reserve(&bytes, sizeof header + header.count * sizeof no_stamp + result->size);
    buf_add(&bytes, &header, sizeof header);
    for (size_t i = 0; i < header.count; i++)
        buf_add(&bytes, keeps_stamps ? &stat_cache->stamps[i] : &no_stamp, sizeof no_stamp);
    apply_notes(&stat_cache->notes, tree, bytes.data + sizeof header);
    buf_add(&bytes, buf_text(result), result->size);
    bool has_changed = bytes.size != stat_cache->file.size ||
                       memcmp(bytes.data, stat_cache->file.data, bytes.size) != 0;
    if (has_changed && file_replace(stat_cache->path, 0600, bytes.data, bytes.size, &err) < 0)
        log_failure(LOG_WARN, &err, "cannot save the stat cache");
    buf_release(&bytes);
}

void stat_cache_release(struct stat_cache *stat_cache)
{
    free(stat_cache->path);
    tree_drop(stat_cache->tree);
    buf_release(&stat_cache->file);
    buf_release(&stat_cache->notes);
}
