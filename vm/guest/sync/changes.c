#include "vm/guest/sync/changes.h"

#include "base/limits.h"
#include "base/path.h"
#include "vm/guest/sync/adoption.h"
#include "vm/guest/sync/left_out.h"
#include "vm/guest/sync/open_files.h"
#include "vm/guest/sync/repository.h"

static struct node *root;
static int64_t last_change;
/* Sets of paths. */
static struct map changed, changed_in_last_scan;
static struct map as_in_base; /* changed, but not according to git, as of the last report */
static struct map submodules; /* folders that are or have been submodules */

void changes_start(struct node *workspace)
{
    root = workspace;
    changes_acknowledge();
    changes_begin_scan();
    map_release(&submodules, NULL);
}

void changes_begin_scan(void)
{
    map_release(&changed_in_last_scan, NULL);
}

void changes_add_written(const char *path, int64_t time)
{
    map_add(&changed, path);
    map_add(&changed_in_last_scan, path);
    map_remove(&as_in_base, path);
    last_change = MAX(last_change, time);
}

void changes_add_removed(const char *path)
{
    map_add(&changed, path);
}

void changes_add_removed_lazy_folder(const char *path)
{
    adoption_add_files(path, &changed);
}

void changes_note_submodule(const char *path)
{
    map_add(&submodules, path);
}

static bool has_file(const char *path)
{
    const struct node *node = tracker_tree_find(root, path, false);
    return node && node->kind == NODE_FILE;
}

enum change_action changes_action(const char *path)
{
    if (map_get(&as_in_base, path))
        return CHANGE_AS_IN_BASE;
    return has_file(path) ? CHANGE_SEND : CHANGE_DELETED;
}

/* `git submodule deinit` leaves an empty folder, which git does not consider a change. */
static bool is_in_emptied_submodule(const struct node *nearest, const char *path)
{
    MAP_EACH(item, &submodules)
        if (path_inside(path, item->key) && tracker_tree_find(root, item->key, false) == nearest &&
            nearest->kind == NODE_FOLDER && !nearest->repository && !nearest->children.count &&
            repository_has_submodule(tracker_tree_repository(nearest), item->key))
            return true;
    return false;
}

void changes_report(struct list *paths)
{
    MAP_EACH(item, &changed) {
        const char *path = item->key;
        const struct node *nearest = tracker_tree_find(root, path, true);
        struct repository *repository = tracker_tree_repository(nearest);
        bool exists = has_file(path);
        if (exists ? left_out_has(path) : repository_skips(repository, path))
            continue;
        if (exists ? repository_has_restored(repository, path)
                   : is_in_emptied_submodule(nearest, path))
            map_add(&as_in_base, path);
        else if (!exists)
            map_remove(&as_in_base, path);
        list_add(paths, path);
    }
    list_sort(paths);
}

void changes_acknowledge(void)
{
    map_release(&as_in_base, NULL);
    map_release(&changed, NULL);
}

int64_t changes_last_time(void)
{
    return last_change;
}

static void add_writing(struct buf *path, const struct node *folder, const struct map *open,
                        bool with_last_scan, struct list *paths)
{
    MAP_EACH(child, &folder->children) {
        const struct node *node = child->value;
        size_t mark = paths_push_name(path, child->key);
        if (node->kind == NODE_FILE && paths->count < MAX_LEFT_OUT &&
            (open_files_has(open, node->stamp.inode, child->key) ||
             (with_last_scan && map_get(&changed_in_last_scan, path->data))))
            list_add(paths, path->data);
        add_writing(path, node, open, with_last_scan, paths);
        buf_resize(path, mark);
    }
}

void changes_list_writing(struct list *paths, bool with_last_scan)
{
    struct map open = {0};
    struct buf path = {0};
    open_files_find(&open);
    add_writing(&path, root, &open, with_last_scan, paths);
    list_sort(paths);
    map_release(&open, NULL);
    buf_release(&path);
}
