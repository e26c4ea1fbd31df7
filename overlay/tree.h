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

/* A tree is either one array of entries or, if tree_edit made it, a B-tree whose nodes are smaller
 * trees. Use tree_at to read either kind. */
struct tree {
    atomic_int references;
    unsigned child_count;
    size_t count;
    uint64_t bytes;              /* the total size of the files */
    struct entry *entries;       /* NULL in a B-tree */
    struct tree_child *children; /* NULL in an array */
};

struct tree_child {
    struct tree *tree;
    const char *first_path;
    size_t first_index; /* within the parent */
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
/* Returns a tree with copies of `entries`, which must be sorted by path and have no path twice. */
struct tree *tree_from_sorted(const struct entry *const *entries, size_t count);
void tree_builder_release(struct tree_builder *builder);

struct tree *tree_retain(struct tree *tree);
void tree_drop(struct tree *tree);
/* Drops the tree in *slot and stores `tree` there. Takes ownership of the caller's reference. */
void tree_set(struct tree **slot, struct tree *tree);
size_t tree_count(const struct tree *tree);
/* Returns an entry by its position in path order. `index` must be less than the count. */
NEVER_NULL const struct entry *tree_at(const struct tree *tree, size_t index);
/* Returns the index of the first entry whose path sorts at or after `path`. */
size_t tree_seek(const struct tree *tree, const char *path);
const struct entry *tree_find(const struct tree *tree, const char *path);

/* Returns `tree` with the entries of `put` added or replaced, and then without the paths of
 * `removed`. The result shares the parts of `tree` that stay the same, so the cost depends on the
 * size of the edit. Only the first edit of an array copies it. */
struct tree *tree_edit(struct tree *tree, const struct tree *put, const struct tree *removed);
/* Calls `each`, in order, with every path that only one tree has or that they disagree about. Parts
 * that the trees share through tree_edit are skipped without being read. */
void tree_compare(const struct tree *a, const struct tree *b,
                  void (*each)(void *context, const char *path), void *context);

/* Stores the tree as a blob, and sets *hash. */
int tree_save(const struct tree *tree, struct blobs *blobs, struct hash *hash, struct error *err);
/* Recently loaded trees are cached, so jobs that load the same tree share one copy. */
int tree_load(struct blobs *blobs, const struct hash *hash, struct tree **tree, struct error *err);
cJSON *tree_to_json(const struct tree *tree);
struct tree *tree_from_json(const cJSON *array);
