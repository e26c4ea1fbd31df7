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

/* The paths take `names` bytes, and follow the entries. */
static struct tree *new_array(size_t count, size_t names)
{
    struct tree *tree = xcalloc(1, sizeof *tree + count * sizeof(struct entry) + names);
    tree->references = 1;
    tree->count = count;
    tree->entries = (struct entry *)(tree + 1);
    return tree;
}

/* Copies the path to `name`, and returns the place for the next one. */
static char *set_entry(struct tree *tree, size_t index, const struct entry *entry, char *name)
{
    tree->entries[index] = *entry;
    tree->entries[index].path = name;
    tree->bytes += entry->size;
    return stpcpy(name, entry->path) + 1;
}

struct tree *tree_from_sorted(const struct entry *const *entries, size_t count)
{
    if (!count)
        return NULL;
    size_t names = 0;
    for (size_t i = 0; i < count; i++)
        names += strlen(entries[i]->path) + 1;
    struct tree *tree = new_array(count, names);
    char *name = (char *)&tree->entries[count];
    for (size_t i = 0; i < count; i++)
        name = set_entry(tree, i, entries[i], name);
    return tree;
}

struct tree *tree_build(struct tree_builder *builder)
{
    size_t count = builder->count, unique = 0;
    if (!count)
        return NULL;
    const struct entry **sorted = xcalloc(count, sizeof(struct entry *));
    bool is_sorted = true;
    for (size_t i = 0; i < count; i++) {
        sorted[i] = &builder->entries[i];
        is_sorted = is_sorted && (!i || strcmp(sorted[i - 1]->path, sorted[i]->path) <= 0);
    }
    if (!is_sorted)
        qsort(sorted, count, sizeof(struct entry *), by_path_then_position);
    for (size_t i = 0; i < count; i++)
        if (i + 1 == count || !streq(sorted[i]->path, sorted[i + 1]->path))
            sorted[unique++] = sorted[i];
    struct tree *tree = tree_from_sorted(sorted, unique);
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
    if (!tree || atomic_fetch_sub(&tree->references, 1) != 1)
        return;
    for (size_t i = 0; i < tree->child_count; i++)
        tree_drop(tree->children[i].tree);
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

static const struct tree_child *child_by_index(const struct tree *tree, size_t index)
{
    size_t low = 0, high = tree->child_count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        if (tree->children[middle].first_index <= index)
            low = middle;
        else
            high = middle;
    }
    return &tree->children[low];
}

static const struct tree_child *child_by_path(const struct tree *tree, const char *path)
{
    size_t low = 0, high = tree->child_count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        if (strcmp(tree->children[middle].first_path, path) <= 0)
            low = middle;
        else
            high = middle;
    }
    return &tree->children[low];
}

/* Moves *tree and *index one level down, to the child that holds the entry. */
static void descend(const struct tree **tree, size_t *index)
{
    const struct tree_child *child = child_by_index(*tree, *index);
    *tree = child->tree;
    *index -= child->first_index;
}

const struct entry *tree_at(const struct tree *tree, size_t index)
{
    while (tree->children)
        descend(&tree, &index);
    return &tree->entries[index];
}

size_t tree_seek(const struct tree *tree, const char *path)
{
    size_t skipped = 0;
    while (tree && tree->children) {
        const struct tree_child *child = child_by_path(tree, path);
        skipped += child->first_index;
        tree = child->tree;
    }
    size_t low = 0, high = tree_count(tree);
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (strcmp(tree->entries[middle].path, path) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return skipped + low;
}

const struct entry *tree_find(const struct tree *tree, const char *path)
{
    size_t at = tree_seek(tree, path);
    const struct entry *entry = at < tree_count(tree) ? tree_at(tree, at) : NULL;
    return entry && streq(entry->path, path) ? entry : NULL;
}

static bool has_node_at(const struct tree *tree, size_t index, const struct tree *node)
{
    while (tree != node && tree->children)
        descend(&tree, &index);
    return tree == node && !index;
}

/* Returns the size of the largest node that starts at both positions, or 0 if there is none. */
static size_t count_shared(const struct tree *a, size_t in_a, const struct tree *b, size_t in_b)
{
    while (in_a || !has_node_at(b, in_b, a)) {
        if (!a->children)
            return 0;
        descend(&a, &in_a);
    }
    return a->count;
}

void tree_compare(const struct tree *a, const struct tree *b,
                  void (*each)(void *context, const char *path), void *context)
{
    size_t in_a = 0, in_b = 0;
    while (in_a < tree_count(a) && in_b < tree_count(b)) {
        size_t shared = count_shared(a, in_a, b, in_b);
        if (shared) {
            in_a += shared;
            in_b += shared;
            continue;
        }
        const struct entry *x = tree_at(a, in_a), *y = tree_at(b, in_b);
        int order = strcmp(x->path, y->path);
        if (order || !entry_same(x, y))
            each(context, order < 0 ? x->path : y->path);
        in_a += order <= 0;
        in_b += order >= 0;
    }
    for (; in_a < tree_count(a); in_a++)
        each(context, tree_at(a, in_a)->path);
    for (; in_b < tree_count(b); in_b++)
        each(context, tree_at(b, in_b)->path);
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
        const struct entry *entry = tree_at(tree, i);
        struct stored_entry stored = {htole32(entry->mode), htole32(entry->size), entry->hash};
        buf_add(&bytes, &stored, sizeof stored);
        buf_add(&bytes, entry->path, strlen(entry->path) + 1);
    }
    int result = blobs_put_one(blobs, &bytes, hash, err);
    buf_release(&bytes);
    return result;
}

/* Reads the entry at *at and moves past it. Its path points into `bytes`. */
static bool decode_entry(const struct buf *bytes, size_t *at, struct entry *entry)
{
    struct stored_entry stored;
    if (*at + sizeof stored >= bytes->size)
        return false;
    memcpy(&stored, bytes->data + *at, sizeof stored);
    const char *path = bytes->data + *at + sizeof stored;
    *entry = (struct entry){.path = path};
    if (stored.mode)
        *entry = (struct entry){path, le32toh(stored.mode), le32toh(stored.size), stored.hash};
    *at += sizeof stored + strlen(path) + 1;
    return true;
}

/* tree_save writes entries in order, but an uploaded tree may have any. */
static struct tree *decode_unsorted(const struct buf *bytes)
{
    struct tree_builder builder = {0};
    struct entry entry;
    for (size_t at = 0; decode_entry(bytes, &at, &entry);)
        tree_add(&builder, entry.path, &entry);
    return tree_build(&builder);
}

static struct tree *decode(const struct buf *bytes)
{
    struct entry entry;
    const char *previous = NULL;
    size_t count = 0, at = 0;
    for (; decode_entry(bytes, &at, &entry); count++) {
        if (previous && strcmp(previous, entry.path) >= 0)
            return decode_unsorted(bytes);
        previous = entry.path;
    }
    if (!count)
        return NULL;
    struct tree *tree = new_array(count, at - count * sizeof(struct stored_entry));
    char *name = (char *)&tree->entries[count];
    at = 0;
    for (size_t i = 0; decode_entry(bytes, &at, &entry); i++)
        name = set_entry(tree, i, &entry, name);
    return tree;
}

static struct {
    pthread_mutex_t lock;
    struct {
        struct hash hash;
        struct tree *tree;
    } items[8];
    size_t oldest;
} recent = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* Returns the shared copy of a tree. If there is none, it is made from `bytes`, or with NULL for
 * those, NULL is returned. */
static struct tree *find_shared(const struct hash *hash, const struct buf *bytes)
{
    pthread_mutex_lock(&recent.lock);
    size_t at = 0;
    while (at < COUNT(recent.items) && !hash_equal(&recent.items[at].hash, hash))
        at++;
    if (at == COUNT(recent.items) && bytes) {
        at = recent.oldest++ % COUNT(recent.items);
        recent.items[at].hash = *hash;
        tree_set(&recent.items[at].tree, decode(bytes));
    }
    struct tree *tree = at < COUNT(recent.items) ? tree_retain(recent.items[at].tree) : NULL;
    pthread_mutex_unlock(&recent.lock);
    return tree;
}

int tree_load(struct blobs *blobs, const struct hash *hash, struct tree **tree, struct error *err)
{
    /* The store is asked even if the tree is cached, because success tells the caller that the
     * tree's files are still stored. */
    *tree = blobs->check ? find_shared(hash, NULL) : NULL;
    if (*tree) {
        if (blobs->check(blobs, hash, err) == 0)
            return 0;
        tree_set(tree, NULL);
        return -1;
    }
    struct buf bytes = {0};
    int result = blobs->get(blobs, hash, &bytes, err);
    *tree = result == 0 ? find_shared(hash, &bytes) : NULL;
    buf_release(&bytes);
    return result;
}

cJSON *tree_to_json(const struct tree *tree)
{
    cJSON *array = cJSON_CreateArray();
    for (size_t i = 0; i < tree_count(tree); i++) {
        const struct entry *entry = tree_at(tree, i);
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
