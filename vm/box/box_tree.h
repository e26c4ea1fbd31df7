/* Operations on a folder in overlayfs's on-disk format, in which a character device marks a
 * deletion (a whiteout) and an attribute marks a folder that hides the layers below (opaque). No
 * symlink is ever followed. Also compiled into the guest. Failures return -1 and set errno. */
#pragma once
#include "base/alloc.h"

struct box_tree_size {
    int64_t bytes; /* on the disk */
    uint64_t entries;
    uint64_t fingerprint; /* changes if any file is added, removed, written or replaced */
};

/* Adds the folder `name` to `size`. With `counts_all`, it opens folders that their owner may not
 * read by changing their mode for a moment. Those never affect the fingerprint. */
int box_tree_measure(int parent, const char *name, bool counts_all, struct box_tree_size *size);

/* Moves the entries of the layer `upper` into the layer `target` right below it, so that `target`
 * alone looks as both did. With `is_plain`, `target` is an ordinary folder, and gets no whiteouts.
 * Otherwise the cost depends only on the folders that both have, and on what `upper` replaces. */
int box_tree_merge(int upper, int target, bool is_plain);

/* Like renameat, but it also moves a folder that its owner may not write. */
int box_tree_move(int from, const char *name, int to, const char *new_name);
