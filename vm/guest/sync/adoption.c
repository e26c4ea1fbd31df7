#include "vm/guest/sync/adoption.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "vm/box/box_layout.h"
#include "vm/guest/container.h"
#include "vm/guest/guest.h"
#include "vm/guest/sync/repository.h"
#include "vm/snapshot.h"

/* Container engines round a file's time to the nearest second. */
#define TIME_MARGIN_S 1

struct layer {
    int fd;
    bool is_setup;
};

static struct {
    struct buf listing;
    const char **files; /* point into `listing` */
    size_t file_count;
    struct map changed;
    struct list nested; /* the .git of each repository inside the workspace's own */
    int64_t setup_time; /* or 0 if no job has run since */
    bool may_mix_setup; /* setup has run, and has no layer of its own */
    time_t base_time;
    struct layer *layers;
    size_t layer_count;        /* 0 if the workspace is not an overlay */
    const struct stat *marker; /* see container_base_marker */
    int64_t started;           /* in nanoseconds, by the clock of ctimes */
    struct node *root;
    dev_t device;
    int workspace, upper;
} adopted;

void adoption_clear(void)
{
    buf_release(&adopted.listing);
    free(adopted.files);
    map_release(&adopted.changed, NULL);
    list_release(&adopted.nested);
    for (size_t i = 0; i < adopted.layer_count; i++)
        close_fd(&adopted.layers[i].fd);
    free(adopted.layers);
    memset(&adopted, 0, sizeof adopted);
}

void adoption_receive(const char *bytes, size_t size, bool is_first)
{
    if (is_first)
        adoption_clear();
    buf_add(&adopted.listing, bytes, size);
}

static void open_layers(void)
{
    struct list names = {0};
    int all = open(BOX_CHANGES, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (streq(guest.workspace, BOX_WORKSPACE))
        folder_list(all, &names);
    for (size_t i = 0; i < names.count; i++) {
        int fd = openat(all, names.items[i], O_PATH | O_DIRECTORY | O_CLOEXEC);
        *PUSH(adopted.layers, adopted.layer_count) =
            (struct layer){fd, *names.items[i] == SNAPSHOT_SETUP};
        adopted.may_mix_setup &= *names.items[i] != SNAPSHOT_SETUP;
        if (streq(names.items[i], BOX_OWN_CHANGES))
            adopted.upper = fd;
    }
    close_fd(&all);
    list_release(&names);
}

void adoption_start(int workspace, struct node *root)
{
    struct stat status = {0};
    const struct buf *listing = &adopted.listing;
    for (size_t at = 0; at < listing->size; at += strlen(listing->data + at) + 1) {
        const char *text = listing->data + at + 1;
        if (listing->data[at] == LISTING_BASE)
            *PUSH(adopted.files, adopted.file_count) = text;
        else if (listing->data[at] == LISTING_SUBMODULE)
            list_take(&adopted.nested, path_join(text, ".git"));
        else if (listing->data[at] == LISTING_CHANGED)
            map_add(&adopted.changed, text);
        else if (listing->data[at] == LISTING_TIME)
            adopted.setup_time = strtoll(text, NULL, 10);
        else if (listing->data[at] == LISTING_SETUP)
            adopted.may_mix_setup = true;
    }
    fstat(workspace, &status);
    adopted.device = status.st_dev;
    if (adopted.file_count &&
        fstatat(workspace, adopted.files[0], &status, AT_SYMLINK_NOFOLLOW) == 0)
        adopted.base_time = status.st_mtime;
    adopted.workspace = workspace;
    adopted.root = root;
    adopted.marker = container_base_marker();
    adopted.started = clock_nanoseconds(CLOCK_REALTIME_COARSE);
    open_layers();
    adoption_load(root, "");
    /* A submodule's index is outside its folder, so its changes would not load the folder. */
    for (size_t i = 0; i < adopted.nested.count; i++)
        adoption_load_path(adopted.nested.items[i]);
}

/* Returns the index of the first file whose path sorts at or after `path`. */
static size_t seek(const char *path)
{
    size_t low = 0, high = adopted.file_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (strcmp(adopted.files[middle], path) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct range {
    size_t at, end;
};

/* '0' is the byte after '/', so the paths in a folder sort between "FOLDER/" and "FOLDER0". */
static struct range files_below(const char *folder)
{
    if (!*folder)
        return (struct range){0, adopted.file_count};
    char *first = xformat("%s/", folder), *past = xformat("%s0", folder);
    struct range range = {seek(first), seek(past)};
    free(first);
    free(past);
    return range;
}

bool adoption_base_has(const char *path)
{
    size_t at = seek(path);
    struct range below = files_below(path);
    return below.at < below.end || (at < adopted.file_count && streq(adopted.files[at], path));
}

void adoption_add_files(const char *folder, struct map *paths)
{
    for (struct range range = files_below(folder); range.at < range.end; range.at++)
        map_add(paths, adopted.files[range.at]);
}

time_t adoption_base_time(void)
{
    return adopted.base_time;
}

void adoption_load(struct node *folder, const char *path)
{
    size_t skipped = strlen(path) + (*path != '\0');
    folder->is_lazy = false;
    folder->is_adopted = true;
    for (struct range range = files_below(path); range.at < range.end;) {
        const char *file = adopted.files[range.at];
        char *child = xmemdup(file, skipped + strcspn(file + skipped, "/"));
        bool is_folder = !streq(child, file);
        struct node *node =
            tracker_tree_add(folder, child + skipped, is_folder ? NODE_FOLDER : NODE_FILE);
        node->is_lazy = is_folder;
        node->is_adopted = true;
        range.at = is_folder ? files_below(child).end : range.at + 1;
        free(child);
    }
    if (!map_get(&folder->children, ".gitignore"))
        return;
    int fd = openat(adopted.workspace, *path ? path : ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    folder->rules.folds_case = repository_rules(tracker_tree_repository(folder))->folds_case;
    ignore_add_folder(&folder->rules, fd, path);
    close_fd(&fd);
}

void adoption_load_path(const char *path)
{
    if (!adopted.root)
        return;
    char *walked = xstrdup(path), *name = walked;
    for (struct node *folder = adopted.root; folder && folder->kind == NODE_FOLDER;) {
        char *slash = strchr(name, '/');
        if (slash)
            *slash = '\0';
        tracker_tree_mark_stale(folder, name);
        folder = slash ? map_get(&folder->children, name) : NULL;
        if (folder && folder->is_lazy)
            adoption_load(folder, walked);
        if (slash) {
            *slash = '/';
            name = slash + 1;
        }
    }
    free(walked);
}

static void find_untracked(const struct node *folder, const char *path, struct list *untracked)
{
    if (folder->is_lazy) {
        struct repository *repository = tracker_tree_repository(folder);
        for (struct range range = files_below(path); range.at < range.end; range.at++)
            if (!repository_tracks(repository, adopted.files[range.at]))
                list_add(untracked, adopted.files[range.at]);
    }
    MAP_EACH(child, &folder->children) {
        const struct node *node = child->value;
        if (node->kind != NODE_FOLDER || !node->is_adopted)
            continue;
        char *below = path_join(path, child->key);
        find_untracked(node, below, untracked);
        free(below);
    }
}

void adoption_load_untracked(void)
{
    struct list untracked = {0};
    if (adopted.layer_count || adopted.marker)
        find_untracked(adopted.root, "", &untracked);
    for (size_t i = 0; i < untracked.count; i++)
        adoption_load_path(untracked.items[i]);
    list_release(&untracked);
}

static bool is_in_a_layer(const char *path, bool counts_setup)
{
    struct stat status;
    for (size_t i = 0; i < adopted.layer_count; i++) {
        if (adopted.layers[i].is_setup && !counts_setup)
            continue;
        if (fstatat(adopted.layers[i].fd, path, &status, AT_SYMLINK_NOFOLLOW) == 0 ||
            (errno != ENOENT && errno != ENOTDIR))
            return true;
    }
    return false;
}

bool adoption_is_mount(const struct stat *status)
{
    return adopted.layer_count && status->st_dev != adopted.device;
}

bool adoption_is_pristine(const char *path, const struct stat *status)
{
    if (adopted.marker)
        return status->st_dev == adopted.device &&
               nanoseconds(status->st_ctim) < nanoseconds(adopted.marker->st_ctim);
    return adopted.layer_count && !adoption_is_mount(status) && !is_in_a_layer(path, true);
}

static bool is_newer_than_setup(const struct stat *status)
{
    return adopted.setup_time && status->st_mtime > adopted.setup_time + TIME_MARGIN_S;
}

bool adoption_was_written(const char *path, const struct stat *status)
{
    if (map_get(&adopted.changed, path))
        return true;
    if (adopted.layer_count)
        return is_in_a_layer(path, false);
    if (adopted.marker && nanoseconds(status->st_ctim) >= adopted.started)
        return true;
    return is_newer_than_setup(status);
}

/* A setup that was not cached has left its files in the job's layer. */
bool adoption_is_from_setup(const char *path, const struct stat *status)
{
    if (adopted.layer_count && adopted.may_mix_setup)
        return !map_get(&adopted.changed, path) && !is_newer_than_setup(status);
    return !adoption_was_written(path, status);
}

/* The files of a base keep their inodes in every overlay. A job's files may have been copied. */
bool adoption_has_stale_indexes(void)
{
    struct stat git;
    if (adopted.marker)
        return adopted.setup_time || fstatat(adopted.workspace, ".git", &git, 0) < 0 ||
               git.st_mtime > adopted.marker->st_mtime;
    for (size_t i = 0; i < adopted.nested.count; i++)
        if (is_in_a_layer(adopted.nested.items[i], false))
            return true;
    return !adopted.layer_count || is_in_a_layer(".git", false);
}

bool adoption_must_poll(void)
{
    return adopted.marker;
}

int adoption_open_upper(const char *path)
{
    if (!adopted.layer_count)
        return -1;
    return openat(adopted.upper, *path ? path : ".", O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}
