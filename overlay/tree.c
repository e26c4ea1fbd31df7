#include "overlay/tree.h"

#include <endian.h>
#include <pthread.h>
#include <stdio.h>

bool entry_same(const struct entry *a, const struct entry *b)
{
    if (!entry_exists(a) || !entry_exists(b))
        return entry_exists(a) == entry_exists(b);
    return a->mode == b->mode && hash_equal(&a->hash, &b->hash);
}

void tree_add(struct tree_builder *builder, const char *path, const struct entry *entry)
{
    struct entry *added = PUSH(builder->entries, builder->count);
    if (entry_exists(entry))
        *added = *entry;
    added->path = xstrdup(path);
}

void tree_builder_release(struct tree_builder *builder)
{
    for (size_t i = 0; i < builder->count; i++)
        free((char *)builder->entries[i].path);
    free(builder->entries);
    *builder = (struct tree_builder){0};
}

static int by_path_then_position(const void *a, const void *b)
{
    const struct entry *x = *(struct entry *const *)a, *y = *(struct entry *const *)b;
    int comparison = strcmp(x->path, y->path);
    return comparison ? comparison : (x > y) - (x < y);
}

struct tree *tree_build(struct tree_builder *builder)
{
    size_t count = builder->count, names = 0;
    if (!count)
        return NULL;
    struct entry **sorted = xcalloc(count, sizeof(struct entry *));
    for (size_t i = 0; i < count; i++) {
        sorted[i] = &builder->entries[i];
        names += strlen(sorted[i]->path) + 1;
    }
    qsort(sorted, count, sizeof(struct entry *), by_path_then_position);
    struct tree *tree = xcalloc(1, sizeof *tree + count * sizeof(struct entry) + names);
    char *name = (char *)&tree->entries[count];
    tree->references = 1;
    for (size_t i = 0; i < count; i++) {
        if (i + 1 < count && streq(sorted[i]->path, sorted[i + 1]->path))
            continue;
        struct entry *entry = &tree->entries[tree->count++];
        *entry = *sorted[i];
        entry->path = name;
        name = stpcpy(name, sorted[i]->path) + 1;
        tree->bytes += entry->size;
    }
    free(sorted);
    tree_builder_release(builder);
    return tree;
}

struct tree *tree_retain(struct tree *tree)
{
    if (tree)
        atomic_fetch_add(&tree->references, 1);
    return tree;
}

void tree_drop(struct tree *tree)
{
    if (tree && atomic_fetch_sub(&tree->references, 1) == 1)
        free(tree);
}

void tree_set(struct tree **slot, struct tree *tree)
{
    tree_drop(*slot);
    *slot = tree;
}

size_t tree_count(const struct tree *tree)
{
    return tree ? tree->count : 0;
}

size_t tree_seek(const struct tree *tree, const char *path)
{
    size_t low = 0, high = tree_count(tree);
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (strcmp(tree->entries[middle].path, path) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct entry *tree_find(const struct tree *tree, const char *path)
{
    size_t at = tree_seek(tree, path);
    return at < tree_count(tree) && streq(tree->entries[at].path, path) ? &tree->entries[at] : NULL;
}

/* A stored tree is a sequence of these, little-endian, each followed by its path and a NUL. */
struct stored_entry {
    uint32_t mode, size;
    struct hash hash;
};

int tree_save(const struct tree *tree, struct blobs *blobs, struct hash *hash, struct error *err)
{
    struct buf bytes = {0};
    for (size_t i = 0; i < tree_count(tree); i++) {
        const struct entry *entry = &tree->entries[i];
        struct stored_entry stored = {htole32(entry->mode), htole32(entry->size), entry->hash};
        buf_add(&bytes, &stored, sizeof stored);
        buf_add(&bytes, entry->path, strlen(entry->path) + 1);
    }
    int result = blobs_put_one(blobs, &bytes, hash, err);
    buf_release(&bytes);
    return result;
}

static struct tree *decode(const struct buf *bytes)
{
    struct tree_builder builder = {0};
    struct stored_entry stored;
    for (size_t at = 0; at + sizeof stored < bytes->size;) {
        memcpy(&stored, bytes->data + at, sizeof stored);
        const char *path = bytes->data + at + sizeof stored;
        tree_add(&builder, path,
                 &(struct entry){path, le32toh(stored.mode), le32toh(stored.size), stored.hash});
        at += sizeof stored + strlen(path) + 1;
    }
    return tree_build(&builder);
}

static struct tree *decode_shared(const struct hash *hash, const struct buf *bytes)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct {
        struct hash hash;
        struct tree *tree;
    } recent[8];
    static size_t oldest;
    pthread_mutex_lock(&lock);
    size_t at = 0;
    while (at < COUNT(recent) && !hash_equal(&recent[at].hash, hash))
        at++;
    if (at == COUNT(recent)) {
        at = oldest++ % COUNT(recent);
        recent[at].hash = *hash;
        tree_set(&recent[at].tree, decode(bytes));
    }
    struct tree *tree = tree_retain(recent[at].tree);
    pthread_mutex_unlock(&lock);
    return tree;
}

int tree_load(struct blobs *blobs, const struct hash *hash, struct tree **tree, struct error *err)
{
    /* The blob is read even if the tree is cached, because success tells the caller that the tree's
     * files are still stored. */
    struct buf bytes = {0};
    int result = blobs->get(blobs, hash, &bytes, err);
    *tree = result == 0 ? decode_shared(hash, &bytes) : NULL;
    buf_release(&bytes);
    return result;
}

cJSON *tree_to_json(const struct tree *tree)
{
    cJSON *array = cJSON_CreateArray();
    for (size_t i = 0; i < tree_count(tree); i++) {
        const struct entry *entry = &tree->entries[i];
        cJSON *item = json_push(array);
        char mode[16];
        json_set_path(item, entry->path);
        if (!entry->mode)
            continue;
        snprintf(mode, sizeof mode, "%o", entry->mode);
        json_set_string(item, "mode", mode);
        json_set_number(item, "size", entry->size);
        json_set_string(item, "blob", hash_hex(&entry->hash).text);
    }
    return array;
}

struct tree *tree_from_json(const cJSON *array)
{
    struct tree_builder builder = {0};
    const cJSON *item;
    cJSON_ArrayForEach(item, array) {
        char *path = json_path(item);
        struct entry entry = {.mode = (uint32_t)strtoul(json_string(item, "mode", "0"), NULL, 8),
                              .size = (uint32_t)json_count(item, "size", 0)};
        hash_parse(json_string(item, "blob", NULL), &entry.hash);
        if (path)
            tree_add(&builder, path, &entry);
        free(path);
    }
    return tree_build(&builder);
}
