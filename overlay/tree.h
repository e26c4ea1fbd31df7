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
    uint64_t bytes; /* the total size of the files */
    struct entry entries[];
};

/* Compares mode and content, but not paths. NULL and a deletion both mean "no file". */
bool entry_same(const struct entry *a, const struct entry *b);
static inline bool entry_exists(const struct entry *entry)
{
    return entry && entry->mode;
}

struct tree_builder {
    struct entry *entries;
    size_t count;
};

/* Adds a copy of the entry under `path`; NULL adds a deletion. If a path is added twice, the later
 * entry wins. */
void tree_add(struct tree_builder *builder, const char *path, const struct entry *entry);
/* Returns the sorted tree, and empties the builder. */
struct tree *tree_build(struct tree_builder *builder);
void tree_builder_release(struct tree_builder *builder);

struct tree *tree_retain(struct tree *tree);
void tree_drop(struct tree *tree);
/* Drops the tree in *slot and stores `tree` there. Takes ownership of the caller's reference. */
void tree_set(struct tree **slot, struct tree *tree);
size_t tree_count(const struct tree *tree);
/* Returns the index of the first entry whose path sorts at or after `path`. */
size_t tree_seek(const struct tree *tree, const char *path);
const struct entry *tree_find(const struct tree *tree, const char *path);

/* Stores the tree as a blob, and sets *hash. */
int tree_save(const struct tree *tree, struct blobs *blobs, struct hash *hash, struct error *err);
/* Recently loaded trees are cached, so jobs that load the same tree share one copy. */
int tree_load(struct blobs *blobs, const struct hash *hash, struct tree **tree, struct error *err);
cJSON *tree_to_json(const struct tree *tree);
struct tree *tree_from_json(const cJSON *array);
