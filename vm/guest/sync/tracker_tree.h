/* The tracker's tree of the workspace's files, and the inotify watches that mark which parts of it
 * need scanning again. */
#pragma once
#include <sys/stat.h>

#include "base/ignore.h"
#include "base/map.h"

/* The parts of a stat that show whether a file has changed. */
struct stamp {
    int64_t modified, changed, size;
    uint64_t inode, mode;
};

struct node {
    enum { NODE_FOLDER, NODE_FILE, NODE_LEFT_OUT } kind;
    struct node *parent;
    char *name;
    struct stamp stamp;
    /* For a file. While its stamp is too recent to be trusted, `sum` is compared as well.
     * `from_setup` means that setup created it, and `linked` that it has other hard links. */
    bool recent, from_setup, linked;
    /* See adoption.h. An adopted node came from the server's listing of the base. */
    bool is_adopted, is_lazy;
    uint64_t sum;
    /* For a folder. `stale` is the set of names to scan again. */
    struct map children, stale;
    int watch, upper_watch;
    struct ignore rules;           /* the rules of its .gitignore, as of the last scan */
    struct repository *repository; /* set only for the workspace root and for submodules */
};

struct stamp stamp_of(const struct stat *status);
/* Adds a path and its parent folders to a set. */
void paths_add(struct map *paths, const char *path);
/* Appends a component to `path`. Returns the old size, to which the caller truncates it
 * afterwards. */
size_t paths_push_name(struct buf *path, const char *name);

struct node *tracker_tree_add(struct node *parent, const char *name, int kind);
/* Returns the node at `path`, or NULL. With `nearest`, a missing path returns its deepest existing
 * ancestor. */
struct node *tracker_tree_find(struct node *root, const char *path, bool nearest);
/* Returns the repository that a folder belongs to. */
struct repository *tracker_tree_repository(const struct node *folder);
/* Removes and frees a node with all its descendants. */
void tracker_tree_remove(struct node *node);
/* Marks a name in `folder` for the next scan, together with the folders that lead to it. */
void tracker_tree_mark_stale(struct node *folder, const char *name);

void tracker_tree_start_watching(void);
/* Watches a folder. Returns true if it was already watched, so that only its stale names can have
 * changed. */
bool tracker_tree_watch(struct node *folder, int fd);
/* Also watches the folder's counterpart in an overlay's upper layer, where a subfolder appears as
 * soon as anything below it changes. Returns true if this is a new watch. */
bool tracker_tree_watch_upper(struct node *folder, int fd);
/* Marks the names that inotify has reported. Returns false if events may have been missed. */
bool tracker_tree_read_events(void);
