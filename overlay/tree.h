/* A sorted set of files. It never changes once built, so actors and threads share it by reference.
 * As a base it lists what exists; as a set of changes, an entry with mode 0 is a deletion.
 * NULL is the empty tree. */
#pragma once
#include <stdatomic.h>

#include "base/json.h"
#include "base/limits.h"
#include "overlay/blobs.h"

struct entry {
    const char *path;
    uint32_t mode, size;
    struct hash hash;
};

struct tree {
    atomic_int references;
    size_t count;
    uint64_t bytes;
    struct entry entries[];
};

/* NULL and a deletion both mean "no file". Paths are not compared. */
bool entry_same(const struct entry *a, const struct entry *b);
static inline bool entry_exists(const struct entry *entry)
{
    return entry && entry->mode;
}

struct tree_builder {
    struct entry *entries;
    size_t count;
};

/* Copies the entry under `path`; NULL adds a deletion. Of two with one path, the later wins. */
void tree_add(struct tree_builder *builder, const char *path, const struct entry *entry);
/* Empties the builder. */
struct tree *tree_build(struct tree_builder *builder);
void tree_builder_release(struct tree_builder *builder);

struct tree *tree_retain(struct tree *tree);
void tree_drop(struct tree *tree);
/* Drops *slot and stores `tree`, whose reference it takes. */
void tree_set(struct tree **slot, struct tree *tree);
size_t tree_count(const struct tree *tree);
/* The index of the first entry that is not before `path`. */
size_t tree_seek(const struct tree *tree, const char *path);
const struct entry *tree_find(const struct tree *tree, const char *path);

int tree_save(const struct tree *tree, struct blobs *blobs, struct hash *hash, struct error *err);
/* Jobs that load the same tree get the same copy. */
int tree_load(struct blobs *blobs, const struct hash *hash, struct tree **tree, struct error *err);
cJSON *tree_to_json(const struct tree *tree);
struct tree *tree_from_json(const cJSON *array);
