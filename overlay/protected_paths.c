#include "overlay/protected_paths.h"

#include "base/ignore.h"

struct guard {
    const struct view *view;
    struct ignore protect, hide;
};

static bool covers(const struct guard *guard, const char *path)
{
    return ignore_covers(&guard->protect, path) || ignore_covers(&guard->hide, path);
}

/* A new file can also remove a guarded one, by taking the place of a folder above or below it. */
static bool is_refused(const struct guard *guard, const struct entry *change)
{
    if (covers(guard, change->path))
        return true;
    const struct entry *other = change->mode ? view_find_above(guard->view, change->path) : NULL;
    if (other && covers(guard, other->path))
        return true;
    for (struct view_walk walk = view_walk(guard->view, change->path);
         change->mode && (other = view_next(&walk));)
        if (covers(guard, other->path))
            return true;
    return false;
}

struct guarded protected_paths_split(const struct view *view, const struct tree *changes,
                                     const char *protect, const char *hide)
{
    struct guard guard = {.view = view};
    struct view after = view_copy(view);
    view_apply(&after, changes);
    struct tree *real = view_difference(view, &after);
    view_release(&after);
    if (!real || (!*protect && !*hide))
        return (struct guarded){real, NULL};
    struct tree_builder kept = {0}, refused = {0};
    ignore_add(&guard.protect, "", protect);
    ignore_add(&guard.hide, "", hide);
    for (size_t i = 0; i < real->count; i++)
        tree_add(is_refused(&guard, &real->entries[i]) ? &refused : &kept, real->entries[i].path,
                 &real->entries[i]);
    ignore_release(&guard.protect);
    ignore_release(&guard.hide);
    tree_drop(real);
    return (struct guarded){tree_build(&kept), tree_build(&refused)};
}

void guarded_release(struct guarded *guarded)
{
    tree_drop(guarded->kept);
    tree_drop(guarded->refused);
}
