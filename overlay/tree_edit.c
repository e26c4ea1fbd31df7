/* Edits a tree as a persistent B-tree. An edit copies the nodes on the way to each entry that it
 * changes, and shares all other nodes with the original.
 *
 * A node that grows too large is split evenly, and an empty one is dropped. Small nodes are not
 * merged: the height stays logarithmic in the number of insertions without that. */
#include "overlay/tree.h"

/* The most entries or children in a node that an edit makes. */
#define MAX_WIDTH 32

/* The entries of a tree that have not been used yet. */
struct cursor {
    const struct tree *tree;
    size_t at;
};

struct edit {
    struct cursor put, removed;
};

/* Nodes of the same height, in order. Holds a reference to each. */
struct nodes {
    struct tree **items;
    size_t count;
};

/* Returns the next entry if its path sorts before `limit`. A NULL limit is after every path. */
static const struct entry *peek(const struct cursor *cursor, const char *limit)
{
    if (cursor->at == tree_count(cursor->tree))
        return NULL;
    const struct entry *entry = tree_at(cursor->tree, cursor->at);
    return !limit || strcmp(entry->path, limit) < 0 ? entry : NULL;
}

static void skip_to(struct cursor *cursor, const char *limit)
{
    while (peek(cursor, limit))
        cursor->at++;
}

static bool is_removed(struct edit *edit, const char *path)
{
    skip_to(&edit->removed, path);
    const struct entry *next = peek(&edit->removed, NULL);
    return next && streq(next->path, path);
}

/* Returns the width of the next node, such that `left` items are divided evenly. */
static size_t next_width(size_t left)
{
    return left / ((left + MAX_WIDTH - 1) / MAX_WIDTH);
}

/* Takes ownership of the references in `children`. */
static struct tree *make_branch(struct tree *const *children, size_t count)
{
    struct tree *branch = xcalloc(1, sizeof *branch + count * sizeof(struct tree_child));
    branch->references = 1;
    branch->child_count = (unsigned)count;
    branch->children = (struct tree_child *)(branch + 1);
    for (size_t i = 0; i < count; i++) {
        struct tree *child = children[i];
        const char *first = child->children ? child->children->first_path : child->entries->path;
        branch->children[i] =
            (struct tree_child){.tree = child, .first_path = first, .first_index = branch->count};
        branch->count += child->count;
        branch->bytes += child->bytes;
    }
    return branch;
}

/* Takes ownership of `children`, and adds their new parents to `out`. */
static void add_branches(struct nodes children, struct nodes *out)
{
    for (size_t at = 0; at < children.count;) {
        size_t width = next_width(children.count - at);
        *PUSH(out->items, out->count) = make_branch(children.items + at, width);
        at += width;
    }
    free(children.items);
}

/* Returns whichever of the two next entries comes first, or NULL. `put` wins a tie. */
static const struct entry *take_next(struct cursor *old, struct cursor *put, const char *limit)
{
    const struct entry *kept = peek(old, NULL), *added = peek(put, limit);
    if (!kept && !added)
        return NULL;
    int order = kept ? -1 : 1;
    if (kept && added)
        order = strcmp(kept->path, added->path);
    old->at += order <= 0;
    put->at += order >= 0;
    return order < 0 ? kept : added;
}

static void edit_leaf(const struct tree *leaf, struct edit *edit, const char *limit,
                      struct nodes *out)
{
    const struct entry **merged = NULL, *entry;
    size_t count = 0;
    struct cursor old = {.tree = leaf};
    while ((entry = take_next(&old, &edit->put, limit)))
        if (!is_removed(edit, entry->path))
            *PUSH(merged, count) = entry;
    skip_to(&edit->removed, limit);
    for (size_t at = 0; at < count;) {
        size_t width = next_width(count - at);
        *PUSH(out->items, out->count) = tree_from_sorted(merged + at, width);
        at += width;
    }
    free(merged);
}

/* Applies the part of the edit that sorts before `limit`, and adds the nodes that replace `node` to
 * `out`. */
static void edit_node(const struct tree *node, struct edit *edit, const char *limit,
                      struct nodes *out)
{
    if (!node || !node->children) {
        edit_leaf(node, edit, limit, out);
        return;
    }
    struct nodes children = {0};
    for (size_t i = 0; i < node->child_count; i++) {
        struct tree *child = node->children[i].tree;
        const char *end = i + 1 < node->child_count ? node->children[i + 1].first_path : limit;
        if (peek(&edit->put, end) || peek(&edit->removed, end))
            edit_node(child, edit, end, &children);
        else
            *PUSH(children.items, children.count) = tree_retain(child);
    }
    add_branches(children, out);
}

struct tree *tree_edit(struct tree *tree, const struct tree *put, const struct tree *removed)
{
    if (!put && !removed)
        return tree_retain(tree);
    struct edit edit = {.put = {.tree = put}, .removed = {.tree = removed}};
    struct nodes level = {0};
    edit_node(tree, &edit, NULL, &level);
    /* Even a single leaf gets a parent, so that code which mistakes the result for an array fails
     * at any size, and not only on large projects. */
    while (level.count > 1 || (level.count == 1 && !level.items[0]->children)) {
        struct nodes parents = {0};
        add_branches(level, &parents);
        level = parents;
    }
    struct tree *root = level.count ? level.items[0] : NULL;
    free(level.items);
    return root;
}
