/* Turns what a sandbox has written into a new layer; see box_snapshots.h. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/file_copy.h"
#include "base/path.h"
#include "vm/box/box_layer.h"

struct save {
    struct vm_snapshot *snapshot;
    struct list uppers;
    int store, box, disk;
    int layer, files; /* the new layer's folder, and its BOX_LAYER_FILES */
    struct layer_id id;
};

static bool is_empty(int folder)
{
    struct list names = {0};
    bool empty = folder_list(folder, &names) == 0 && !names.count;
    list_release(&names);
    return empty;
}

static bool is_full_copy(int parent, const char *name)
{
    char *marker = xformat("%s" BOX_LAYER_FULL, name);
    bool is_full = faccessat(parent, marker, F_OK, 0) == 0;
    free(marker);
    return is_full;
}

static int mark_full_copy(int files, const char *key)
{
    char *marker = xformat("%s" BOX_LAYER_FULL, key);
    int result = file_create_at(files, marker, 0644, "", 0);
    free(marker);
    return result;
}

static int copy_upper(const struct save *save, int upper, const char *key)
{
    if (mkdirat(save->files, key, 0700) < 0)
        return -1;
    int copy = layer_open_folder(save->files, key), result = file_copy_folder(upper, copy, ".");
    close_fd(&copy);
    return result;
}

static int add_upper(const struct save *save, const char *path)
{
    char *key = box_layer_key(path);
    const char *name = path_name(path);
    int parent = folder_open_parent(save->disk, path, false), result = 0;
    int upper = layer_open_folder(parent, name);
    bool is_full = is_full_copy(parent, name);
    if (is_full)
        result = mark_full_copy(save->files, key);
    if (result == 0 && (is_full || !is_empty(upper))) {
        if (save->snapshot->ends_vm && save->disk == save->box)
            result = box_tree_move(parent, name, save->files, key);
        else
            result = copy_upper(save, upper, key);
    }
    close_fd(&upper);
    close_fd(&parent);
    free(key);
    return result;
}

/* Refuses a sandbox that is too large before the time is spent on copying it. */
static int check_size_of_copy(const struct save *save, struct error *err)
{
    struct box_tree_size size = {0};
    for (size_t i = 0; i < save->uppers.count; i++) {
        int parent = folder_open_parent(save->disk, save->uppers.items[i], false);
        box_tree_measure(parent, path_name(save->uppers.items[i]), true, &size);
        close_fd(&parent);
    }
    return snapshot_check_size(save->snapshot, size.bytes, err);
}

/* A sandbox that ends passes its link on, so that the link count shows whether it was the only one
 * to use the layer below. */
static int link_parent(const struct save *save)
{
    if (save->snapshot->ends_vm)
        return renameat(save->box, LAYER_PARENT, save->layer, LAYER_PARENT);
    return linkat(save->box, LAYER_PARENT, save->layer, LAYER_PARENT, 0);
}

static int fill_layer(struct save *save)
{
    random_hex(save->id.text, sizeof save->id.text - 1);
    if (mkdirat(save->store, save->id.text, 0700) < 0)
        return -1;
    save->layer = layer_open_folder(save->store, save->id.text);
    if (file_create_at(save->layer, LAYER_REF, 0600, save->id.text, strlen(save->id.text)) < 0 ||
        link_parent(save) < 0 || mkdirat(save->layer, BOX_LAYER_FILES, 0700) < 0)
        return -1;
    save->files = layer_open_folder(save->layer, BOX_LAYER_FILES);
    for (size_t i = 0; i < save->uppers.count; i++)
        if (add_upper(save, save->uppers.items[i]) < 0)
            return -1;
    return 0;
}

static int open_for_merge(int files, const char *key)
{
    return fchmodat(files, key, 0755, 0) < 0 ? -1 : layer_open_folder(files, key);
}

static int merge_key(const struct save *save, int parent_files, const char *key)
{
    if (is_full_copy(save->files, key) || ends_with(key, BOX_LAYER_FULL) ||
        faccessat(parent_files, key, F_OK, 0) < 0) {
        if (folder_remove_at(parent_files, key) < 0)
            return -1;
        return box_tree_move(save->files, key, parent_files, key);
    }
    int upper = open_for_merge(save->files, key), target = open_for_merge(parent_files, key);
    int result = box_tree_merge(upper, target, false);
    close_fd(&upper);
    close_fd(&target);
    return result;
}

/* The names are sorted, so a folder is handled before its BOX_LAYER_FULL marker is moved. */
static int merge_into(const struct save *save, int parent)
{
    struct list keys = {0};
    int files = layer_open_folder(parent, BOX_LAYER_FILES);
    int result = files < 0 ? -1 : folder_list(save->files, &keys);
    for (size_t i = 0; result == 0 && i < keys.count; i++)
        result = merge_key(save, files, keys.items[i]);
    close_fd(&files);
    list_release(&keys);
    return result;
}

/* Makes the new layer stand in for the one below, which others still use, by merging it into a copy
 * of that. */
static int absorb_parent(const struct save *save, int parent)
{
    int copy = mkdirat(save->layer, "copy", 0700) < 0 ? -1 : layer_open_folder(save->layer, "copy");
    bool is_done = copy >= 0 && file_copy_folder(parent, copy, BOX_LAYER_FILES) == 0 &&
                   merge_into(save, copy) == 0 &&
                   folder_remove_at(save->layer, BOX_LAYER_FILES) == 0 &&
                   renameat(copy, BOX_LAYER_FILES, save->layer, BOX_LAYER_FILES) == 0 &&
                   linkat(parent, LAYER_PARENT, copy, LAYER_PARENT, 0) == 0 &&
                   layer_drop(save->store, save->layer, LAYER_PARENT) == 0 &&
                   renameat(copy, LAYER_PARENT, save->layer, LAYER_PARENT) == 0;
    close_fd(&copy);
    return is_done ? unlinkat(save->layer, "copy", AT_REMOVEDIR) : -1;
}

static bool is_only_user(int parent)
{
    struct stat ref;
    return fstatat(parent, LAYER_REF, &ref, 0) == 0 && ref.st_nlink == 2;
}

/* Returns the folder of the layer that the snapshot's name must link to, or -1. A job's rounds are
 * merged into one layer, so that its chain does not grow and its deleted files are freed. */
static int merge_if_possible(const struct save *save, struct box_layer_info *info)
{
    struct layer_id id;
    struct box_layer_info below = {0};
    if (layer_read_id(save->layer, LAYER_PARENT, &id) < 0)
        return -1;
    int parent = *id.text ? layer_open_folder(save->store, id.text) : -1;
    if (*id.text && box_layer_read_info(parent, ".", &below) < 0) {
        close_fd(&parent);
        return -1;
    }
    if (info->kind != SNAPSHOT_JOB || below.kind != SNAPSHOT_JOB || !is_only_user(parent)) {
        int result = below.depth < MAX_BOX_LAYERS ? 0 : absorb_parent(save, parent);
        close_fd(&parent);
        info->depth = MIN(below.depth + 1, MAX_BOX_LAYERS);
        return result < 0 ? -1 : layer_open_folder(save->layer, ".");
    }
    info->depth = below.depth;
    if (unlinkat(parent, LAYER_INFO, 0) < 0 || merge_into(save, parent) < 0)
        close_fd(&parent);
    return parent;
}

static int publish(const struct save *save, int layer, struct box_layer_info *info,
                   struct error *err)
{
    char *link = path_join(SNAPSHOT_NAMES, save->snapshot->name);
    int result = 0;
    if (box_tree_measure(layer, BOX_LAYER_FILES, true, &info->size) < 0)
        result = error_errno(err, "cannot read its files");
    else if (snapshot_check_size(save->snapshot, info->size.bytes, err) < 0)
        result = -1;
    else if (file_create_at(layer, LAYER_INFO, 0644, info, sizeof *info) < 0 ||
             layer_drop(save->store, save->store, link) < 0 ||
             linkat(layer, LAYER_REF, save->store, link, 0) < 0)
        result = error_errno(err, "cannot store its files");
    save->snapshot->bytes = info->size.bytes;
    free(link);
    return result;
}

static int save_layer(struct save *save, struct error *err)
{
    struct box_layer_info info = {.kind = save->snapshot->kind};
    bool copies = !save->snapshot->ends_vm || save->disk != save->box;
    if (copies && check_size_of_copy(save, err) < 0)
        return -1;
    int top = fill_layer(save) < 0 ? -1 : merge_if_possible(save, &info);
    int result =
        top < 0 ? error_errno(err, "cannot store its files") : publish(save, top, &info, err);
    close_fd(&top);
    return result;
}

static int read_uppers(int lock, struct list *uppers)
{
    struct buf text = {0};
    int result = lock < 0 ? -1 : file_read_fd(lock, MIB, &text);
    for (size_t at = 0; at < text.size; at += strlen(text.data + at) + 1)
        list_add(uppers, text.data + at);
    buf_release(&text);
    return result;
}

int box_snapshot_save(const char *store_path, int box, int disk, struct vm_snapshot *snapshot,
                      struct error *err)
{
    struct save save = {.snapshot = snapshot, .box = box, .disk = disk, .layer = -1, .files = -1};
    save.store = layer_open_store(store_path, err);
    if (save.store < 0)
        return -1;
    int lock = layer_lock_uppers(box, snapshot->ends_vm ? LOCK_EX : LOCK_SH), result;
    if (disk < 0 || read_uppers(lock, &save.uppers) < 0) {
        result = error_set(err, ERR_GONE, NULL, "its files are gone");
    } else {
        if (snapshot->ends_vm)
            unlinkat(box, UPPERS_FILE, 0);
        flock(save.store, LOCK_SH);
        result = save_layer(&save, err);
    }
    close_fd(&save.files);
    close_fd(&save.layer);
    /* The new layer is left over if it was merged, or if saving failed. */
    if (*save.id.text)
        layer_remove_if_unused(save.store, save.id.text);
    close_fd(&lock);
    close_fd(&save.store);
    list_release(&save.uppers);
    return result;
}
