/* A skill as a user uploads or downloads it: a folder of files, or a zip of one. */
#pragma once
#include "overlay/tree.h"
#include "store/store.h"

/* A zeroed struct is empty. */
struct skill_package {
    struct tree_builder files;
    struct blob *blobs; /* the content of each file, in the same order */
    size_t count, bytes;
    char *name, *description; /* set by skill_package_check */
    struct tree *tree;        /* also; its paths start inside the skill's folder */
};

/* A file that starts with "#!" becomes executable, since an upload has no modes. */
int skill_package_add(struct skill_package *package, const char *path, const char *bytes,
                      size_t size, struct error *err);
int skill_package_add_zip(struct skill_package *package, const char *bytes, size_t size,
                          struct error *err);
/* Fails unless the files are a valid skill, either in one folder or in none. */
int skill_package_check(struct skill_package *package, struct error *err);
/* Stores the files and their tree, in the transaction that also stores the tree's hash. */
struct hash skill_package_save(const struct skill_package *package, struct connection *writing);
void skill_package_release(struct skill_package *package);

/* Adds a zip that has the files in the folder `name`. Blocks. */
int skill_package_zip(const struct tree *tree, const char *name, struct blobs *blobs,
                      struct buf *out, struct error *err);
