/* The tracker's picture of the workspace, and the inotify watches that say where it is stale. */
#pragma once
#include <sys/stat.h>

#include "base/ignore.h"
#include "base/map.h"

struct stamp {
    int64_t modified, changed, size;
    uint64_t inode, mode;
};

struct node {
    enum { NODE_FOLDER, NODE_FILE, NODE_LEFT_OUT } kind;
    struct node *parent;
    char *name;
    struct stamp stamp;
    /* A file. While its stamp is too recent to trust, a checksum stands in. */
    bool recent, from_setup, linked;
    uint64_t sum;
    /* A folder. */
    struct map children, stale;
    int watch;
    struct ignore rules;           /* of its .gitignore, as of the last scan */
    struct repository *repository; /* for the workspace itself and for a submodule */
};

struct stamp stamp_of(const struct stat *status);
/* Adds a path and the folders above it to a set. */
void paths_add(struct map *paths, const char *path);

struct node *node_add(struct node *parent, const char *name, int kind);
/* NULL if there is none. With `nearest`, the deepest that exists on the way to it instead. */
struct node *node_find(struct node *root, const char *path, bool nearest);
/* With all below it. */
void node_remove(struct node *node);
/* Notes that a name in `folder` needs a look, and so does the way down to it. */
void node_mark_stale(struct node *folder, const char *name);

void watches_start(void);
/* True if the folder was watched all along, so that its stale names are all that changed. */
bool watches_cover(struct node *folder, int fd);
/* Marks what the kernel has reported. False if it has lost count. */
bool watches_drain(void);
