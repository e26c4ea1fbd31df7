/* A view is a job's workspace: a base tree with changes on top. It is a value, and copying it costs
 * two references. No path in it lies below a file or a link, and no change merely repeats the
 * base. */
#pragma once
#include "overlay/tree.h"

struct view {
    struct tree *base, *changes;
};

struct view view_copy(const struct view *view);
void view_release(struct view *view);

/* Returns the file at `path`, or NULL. */
const struct entry *view_find(const struct view *view, const char *path);
bool view_has_folder(const struct view *view, const char *path);
/* Returns the file or link that is where `path` needs a folder, or NULL. */
const struct entry *view_find_above(const struct view *view, const char *path);

/* Walks the files below a folder ("" for all) in order. */
struct view_walk {
    const struct view *view;
    size_t base_at, base_end, changes_at, changes_end;
};
struct view_walk view_walk(const struct view *view, const char *folder);
const struct entry *view_next(struct view_walk *walk);
/* Returns all of the view's files as one tree. */
struct tree *view_all_files(const struct view *view);

/* Applies `delta` to the view. A new file deletes any file or folder that conflicts with its
 * path. The cost depends on `delta`, and hardly on the changes that the view already has. */
void view_apply(struct view *view, const struct tree *delta);
/* Returns the changes that turn `from` into `to`. Both must have the same base. Changes that
 * both have from a common view_copy cost nothing. */
struct tree *view_difference(const struct view *from, const struct view *to);

/* Returns an absolute path relative to the longest of `roots` that contains it, or NULL if none
 * does. */
const char *view_below_root(const struct list *roots, const char *path);
/* Turns an untrusted path into one relative to the workspace, following only links inside the view.
 * `roots` are the absolute paths under which the workspace is known. Returns NULL if the path leads
 * outside. */
char *view_resolve(const struct view *view, struct blobs *blobs, const struct list *roots,
                   const char *path, struct error *err);
/* Like view_resolve. If the path leads outside, *outside is set to where it leads: an absolute
 * path, or one that starts with "..". */
char *view_follow(const struct view *view, struct blobs *blobs, const struct list *roots,
                  const char *path, char **outside, struct error *err);
/* Like view_follow, but a path that leads to one of the folders of base/mnt.h continues there. */
char *view_follow_with_mnt(const struct view *view, struct blobs *blobs, const struct list *roots,
                           const char *path, char **outside, struct error *err);
/* Whether the view has changes outside those folders. */
bool view_changes_workspace(const struct view *view);
/* Returns the changes below a folder. With `strips`, their paths are relative to it. */
struct tree *view_changes_below(const struct view *view, const char *folder, bool strips);
