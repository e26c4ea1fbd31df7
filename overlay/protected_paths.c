#include "overlay/protected_paths.h"

#include "base/ignore.h"
#include "base/mnt.h"

struct protection {
    const struct view *view;
    struct ignore protect, hide;
};

static bool covers(const struct protection *rules, const char *path)
{
    if (mnt_has(path))
        return path_inside(path, MNT_UPLOADS_IN_VIEW) != NULL;
    return ignore_covers(&rules->protect, path) || ignore_covers(&rules->hide, path);
}

/* A new file can also remove a protected file: by replacing a folder that contains it, or by
 * needing a folder where it is. */
static bool is_refused(const struct protection *rules, const struct entry *change)
{
    if (covers(rules, change->path))
        return true;
    const struct entry *other = change->mode ? view_find_above(rules->view, change->path) : NULL;
    if (other && covers(rules, other->path))
        return true;
    for (struct view_walk walk = view_walk(rules->view, change->path);
         change->mode && (other = view_next(&walk));)
        if (covers(rules, other->path))
            return true;
    return false;
}

struct protected_split protected_paths_split(const struct view *view, const struct tree *changes,
                                             const char *protect, const char *hide)
{
    struct protection rules = {.view = view};
    struct view after = view_copy(view);
    view_apply(&after, changes);
    struct tree *effective = view_difference(view, &after);
    view_release(&after);
    struct view changed = {.changes = effective};
    struct view_walk uploads = view_walk(&changed, MNT_UPLOADS_IN_VIEW);
    if (!effective || (!*protect && !*hide && uploads.changes_at == uploads.changes_end))
        return (struct protected_split){effective, NULL};
    struct tree_builder kept = {0}, refused = {0};
    ignore_add(&rules.protect, "", protect);
    ignore_add(&rules.hide, "", hide);
    for (size_t i = 0; i < effective->count; i++)
        tree_add(is_refused(&rules, tree_at(effective, i)) ? &refused : &kept,
                 tree_at(effective, i)->path, tree_at(effective, i));
    ignore_release(&rules.protect);
    ignore_release(&rules.hide);
    tree_drop(effective);
    return (struct protected_split){tree_build(&kept), tree_build(&refused)};
}

void protected_split_release(struct protected_split *split)
{
    tree_drop(split->kept);
    tree_drop(split->refused);
}
