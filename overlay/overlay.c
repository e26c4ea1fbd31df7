#include "overlay/overlay.h"

#include <stdio.h>

#include "base/mnt.h"
#include "base/path.h"

bool overlay_reserves(const char *path)
{
    return path_inside(path, ".reins") || path_inside(path, OVERLAY_STAGE) || mnt_has(path);
}

struct overlay overlay_of_view(const struct view *view, struct list *left_out)
{
    struct tree_builder before = {0}, after = {0};
    for (size_t i = 0; i < tree_count(view->changes); i++) {
        const struct entry *change = tree_at(view->changes, i);
        const struct entry *old = tree_find(view->base, change->path);
        if (overlay_reserves(change->path)) {
            if (left_out && !mnt_has(change->path))
                list_add(left_out, change->path);
            continue;
        }
        tree_add(&after, change->path, change);
        if (old)
            tree_add(&before, old->path, old);
    }
    return (struct overlay){.before = tree_build(&before), .after = tree_build(&after)};
}

struct overlay overlay_between(struct tree *old, struct tree *new, struct list *left_out)
{
    struct tree_builder changes = {0};
    for (size_t i = 0; i < tree_count(old); i++)
        if (!tree_find(new, tree_at(old, i)->path))
            tree_add(&changes, tree_at(old, i)->path, NULL);
    for (size_t i = 0; i < tree_count(new); i++)
        if (!entry_same(tree_at(new, i), tree_find(old, tree_at(new, i)->path)))
            tree_add(&changes, tree_at(new, i)->path, tree_at(new, i));
    struct view view = {old, tree_build(&changes)};
    struct overlay overlay = overlay_of_view(&view, left_out);
    tree_drop(view.changes);
    return overlay;
}

static void serialize_tree(struct buf *out, const struct tree *tree)
{
    for (size_t i = 0; i < tree_count(tree); i++) {
        const struct entry *entry = tree_at(tree, i);
        buf_printf(out, "%o %s %s", entry->mode, entry->mode ? hash_hex(&entry->hash).text : "",
                   entry->path);
        buf_putc(out, '\0');
    }
    buf_putc(out, '\0');
}

struct hash_text overlay_digest(const struct overlay *overlay)
{
    struct buf all = {0};
    serialize_tree(&all, overlay->before);
    serialize_tree(&all, overlay->after);
    struct hash hash = hash_of(all.data, all.size);
    buf_release(&all);
    return hash_hex(&hash);
}

struct list overlay_history(const struct overlay *overlay)
{
    struct list history = {0};
    list_extend(&history, &overlay->rounds);
    list_add(&history, overlay_digest(overlay).text);
    return history;
}

static void prepend_folder(struct tree **tree, const char *folder)
{
    struct tree_builder builder = {0};
    for (size_t i = 0; i < tree_count(*tree); i++) {
        char *path = path_join(folder, tree_at(*tree, i)->path);
        tree_add(&builder, path, tree_at(*tree, i));
        free(path);
    }
    tree_set(tree, tree_build(&builder));
}

void overlay_widen(struct overlay *overlay, const char *prefix)
{
    const char *folder = overlay->prefix && prefix ? path_inside(overlay->prefix, prefix) : NULL;
    if (!folder || !*folder)
        return;
    prepend_folder(&overlay->before, folder);
    prepend_folder(&overlay->after, folder);
    string_set(&overlay->prefix, prefix);
}

bool overlay_changes_folder(const struct overlay *overlay, const char *folder)
{
    for (size_t i = 0; i < tree_count(overlay->after); i++)
        if (path_inside(tree_at(overlay->after, i)->path, folder))
            return true;
    return false;
}

const char *overlay_op(const struct overlay *overlay, const struct entry *after)
{
    if (!after->mode)
        return "delete";
    return tree_find(overlay->before, after->path) ? "modify" : "add";
}

static void set_mode(cJSON *item, const char *key, const struct entry *entry)
{
    char mode[16];
    if (!entry_exists(entry))
        return;
    snprintf(mode, sizeof mode, "%o", entry->mode);
    json_set_string(item, key, mode);
}

cJSON *overlay_manifest(const struct overlay *overlay)
{
    cJSON *manifest = cJSON_CreateObject();
    json_set_number(manifest, "format", OVERLAY_FORMAT);
    if (overlay->prefix)
        json_set_string(manifest, "prefix", overlay->prefix);
    if (overlay->rounds.count)
        json_set_strings(manifest, "rounds", &overlay->rounds);
    if (overlay->notes)
        json_set(manifest, "notes", cJSON_Duplicate(overlay->notes, true));
    cJSON *changes = json_set(manifest, "changes", cJSON_CreateArray());
    for (size_t i = 0; i < tree_count(overlay->after); i++) {
        const struct entry *after = tree_at(overlay->after, i);
        const struct entry *before = tree_find(overlay->before, after->path);
        cJSON *item = json_push(changes);
        json_set_path(item, after->path);
        json_set_string(item, "op", overlay_op(overlay, after));
        set_mode(item, "mode", after);
        set_mode(item, "before_mode", before);
        if (before)
            json_set_string(item, "before", hash_hex(&before->hash).text);
        if (after->mode)
            json_set_string(item, "after", hash_hex(&after->hash).text);
    }
    return manifest;
}

int overlay_check_limits(size_t files, uint64_t bytes, struct error *err)
{
    const char *remedy = "Keep generated files out with .gitignore, or split the work.";
    if (files > LIMIT_OVERLAY_FILES)
        return error_set(err, ERR_USAGE, remedy, "the changes exceed the limit of %zu files",
                         LIMIT_OVERLAY_FILES);
    if (bytes > LIMIT_OVERLAY_BYTES)
        return error_set(err, ERR_USAGE, remedy, "the changes exceed the limit of %zu GiB",
                         LIMIT_OVERLAY_BYTES / GIB);
    return 0;
}

void overlay_release(struct overlay *overlay)
{
    tree_set(&overlay->before, NULL);
    tree_set(&overlay->after, NULL);
    list_release(&overlay->folders);
    list_release(&overlay->rounds);
    cJSON_Delete(overlay->notes);
    free(overlay->prefix);
    *overlay = (struct overlay){0};
}
