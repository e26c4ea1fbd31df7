#include "overlay/view.h"

#include "base/mnt.h"
#include "base/path.h"

#define MAX_LINKS 40

struct view view_copy(const struct view *view)
{
    return (struct view){tree_retain(view->base), tree_retain(view->changes)};
}

void view_release(struct view *view)
{
    tree_set(&view->base, NULL);
    tree_set(&view->changes, NULL);
}

const struct entry *view_find(const struct view *view, const char *path)
{
    const struct entry *entry = tree_find(view->changes, path);
    entry = entry ? entry : tree_find(view->base, path);
    return entry_exists(entry) ? entry : NULL;
}

struct view_walk view_walk(const struct view *view, const char *folder)
{
    if (!*folder)
        return (struct view_walk){view, 0, tree_count(view->base), 0, tree_count(view->changes)};
    /* '0' is the byte after '/', so the paths in a folder sort between "FOLDER/" and "FOLDER0". */
    folder += streq(folder, "/");
    size_t size = strlen(folder);
    char *first = xmemdup(folder, size + 1), *past = xmemdup(folder, size + 1);
    first[size] = '/';
    past[size] = '0';
    struct view_walk walk = {view, tree_seek(view->base, first), tree_seek(view->base, past),
                             tree_seek(view->changes, first), tree_seek(view->changes, past)};
    free(first);
    free(past);
    return walk;
}

const struct entry *view_next(struct view_walk *walk)
{
    const struct view *view = walk->view;
    while (walk->changes_at < walk->changes_end) {
        const struct entry *change = tree_at(view->changes, walk->changes_at);
        int comparison = walk->base_at < walk->base_end
                             ? strcmp(tree_at(view->base, walk->base_at)->path, change->path)
                             : 1;
        if (comparison < 0)
            break;
        walk->base_at += comparison == 0;
        walk->changes_at++;
        if (change->mode)
            return change;
    }
    return walk->base_at < walk->base_end ? tree_at(view->base, walk->base_at++) : NULL;
}

bool view_has_folder(const struct view *view, const char *path)
{
    struct view_walk walk = view_walk(view, path);
    return !*path || view_next(&walk);
}

const struct entry *view_find_above(const struct view *view, const char *path)
{
    char *part = xstrdup(path);
    const struct entry *found = NULL;
    for (char *slash; !found && (slash = strrchr(part, '/'));) {
        *slash = '\0';
        found = view_find(view, part);
    }
    free(part);
    return found;
}

static void displace(const struct view *view, const char *path, struct tree_builder *builder)
{
    const struct entry *entry = view_find_above(view, path);
    if (entry)
        tree_add(builder, entry->path, NULL);
    for (struct view_walk walk = view_walk(view, path); (entry = view_next(&walk));)
        tree_add(builder, entry->path, NULL);
}

/* Returns `delta` together with the deletions that it implies. */
static struct tree *with_displaced(const struct view *view, const struct tree *delta)
{
    struct tree_builder builder = {0};
    struct view delta_alone = {.changes = (struct tree *)delta};
    for (size_t i = 0; i < delta->count; i++)
        if (tree_at(delta, i)->mode)
            displace(view, tree_at(delta, i)->path, &builder);
    for (size_t i = 0; i < delta->count; i++) {
        const struct entry *entry = tree_at(delta, i);
        tree_add(&builder, entry->path, view_find_above(&delta_alone, entry->path) ? NULL : entry);
    }
    return tree_build(&builder);
}

void view_apply(struct view *view, const struct tree *delta)
{
    if (!delta)
        return;
    struct tree *put = with_displaced(view, delta);
    struct tree_builder builder = {0};
    for (size_t i = 0; i < tree_count(put); i++) {
        const struct entry *entry = tree_at(put, i);
        if (entry_same(entry, tree_find(view->base, entry->path)))
            tree_add(&builder, entry->path, NULL);
    }
    struct tree *same_as_base = tree_build(&builder);
    tree_set(&view->changes, tree_edit(view->changes, put, same_as_base));
    tree_drop(same_as_base);
    tree_drop(put);
}

struct difference {
    const struct view *from, *to;
    struct tree_builder builder;
};

static void add_if_different(void *context, const char *path)
{
    struct difference *difference = context;
    const struct entry *wanted = view_find(difference->to, path);
    if (!entry_same(view_find(difference->from, path), wanted))
        tree_add(&difference->builder, path, wanted);
}

struct tree *view_difference(const struct view *from, const struct view *to)
{
    struct difference difference = {.from = from, .to = to};
    tree_compare(from->changes, to->changes, add_if_different, &difference);
    return tree_build(&difference.builder);
}

const char *view_below_root(const struct list *roots, const char *path)
{
    const char *best = NULL;
    for (size_t i = 0; i < roots->count; i++) {
        const char *rest = path_inside(path, roots->items[i]);
        if (rest && (!best || rest > best))
            best = rest;
    }
    return best ? best + strspn(best, "/") : NULL;
}

static void drop_last_name(struct buf *path)
{
    size_t size = (size_t)(path_name(buf_text(path)) - buf_text(path));
    buf_resize(path, size ? size - 1 : 0);
}

/* Moves path components from `rest` to `walked`, up to the first link. Returns 1 at a link and 0 at
 * the end. Returns -1 if the path leads outside, and then `rest` is where it leads. */
static int descend(const struct view *view, const struct list *roots, struct buf *walked,
                   const char **rest)
{
    if (**rest == '/') {
        buf_resize(walked, 0);
        const char *below = view_below_root(roots, *rest);
        if (!below)
            return -1;
        *rest = below;
    }
    while (**rest) {
        const char *name = *rest;
        size_t size = strcspn(name, "/");
        *rest += size + strspn(name + size, "/");
        if (size == 2 && starts_with(name, "..")) {
            if (!walked->size) {
                *rest = name;
                return -1;
            }
            drop_last_name(walked);
        } else if (size != 1 || *name != '.') {
            buf_printf(walked, "%s%.*s", walked->size ? "/" : "", (int)size, name);
            const struct entry *entry = view_find(view, walked->data);
            if (entry && entry->mode == MODE_LINK)
                return 1;
        }
    }
    return 0;
}

char *view_resolve(const struct view *view, struct blobs *blobs, const struct list *roots,
                   const char *path, struct error *err)
{
    char *outside = NULL, *resolved = view_follow(view, blobs, roots, path, &outside, err);
    free(outside);
    return resolved;
}

char *view_follow(const struct view *view, struct blobs *blobs, const struct list *roots,
                  const char *path, char **outside, struct error *err)
{
    struct buf walked = {0}, target = {0};
    char *pending = xstrdup(path);
    int step = 1;
    for (int links = 0; step > 0; links++) {
        const char *rest = pending;
        step = descend(view, roots, &walked, &rest);
        if (step < 0) {
            *outside = path_tidy(rest);
            error_fill(err, ERR_USAGE, "Give a path inside it.", "%.300s %s outside the workspace",
                       path, links ? "is a link that leads" : "is");
        } else if (step > 0 && links == MAX_LINKS) {
            step = error_set(err, ERR_USAGE, NULL, "%.300s is a loop of links", path);
        } else if (step > 0 &&
                   blobs->get(blobs, &view_find(view, walked.data)->hash, &target, err) < 0) {
            step = -1;
        }
        if (step > 0) {
            drop_last_name(&walked);
            buf_printf(&target, "/%s", rest);
            string_set(&pending, target.data);
        }
    }
    char *resolved = step < 0 ? NULL : buf_detach(&walked);
    free(pending);
    buf_release(&target);
    buf_release(&walked);
    return resolved;
}

char *view_follow_with_mnt(const struct view *view, struct blobs *blobs, const struct list *roots,
                           const char *path, char **outside, struct error *err)
{
    char *resolved = view_follow(view, blobs, roots, path, outside, err);
    for (int links = 0; *outside && links < MAX_LINKS; links++) {
        char *in_view = mnt_to_view(*outside);
        if (!in_view)
            break;
        string_set(outside, NULL);
        resolved = view_follow(view, blobs, roots, in_view, outside, err);
        free(in_view);
    }
    return resolved;
}

bool view_changes_workspace(const struct view *view)
{
    struct view_walk mnt = view_walk(view, MNT_IN_VIEW);
    return tree_count(view->changes) > mnt.changes_end - mnt.changes_at;
}

struct tree *view_changes_below(const struct view *view, const char *folder, bool strips)
{
    struct tree_builder files = {0};
    struct view_walk walk = view_walk(view, folder);
    for (size_t i = walk.changes_at; i < walk.changes_end; i++) {
        const struct entry *entry = tree_at(view->changes, i);
        tree_add(&files, strips ? path_inside(entry->path, folder) : entry->path, entry);
    }
    return tree_build(&files);
}

struct tree *view_all_files(const struct view *view)
{
    struct tree_builder files = {0};
    const struct entry *entry;
    for (struct view_walk walk = view_walk(view, ""); (entry = view_next(&walk));)
        tree_add(&files, entry->path, entry);
    return tree_build(&files);
}
