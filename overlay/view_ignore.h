/* Evaluates the .gitignore files of a view for its paths. */
#pragma once
#include "base/map.h"
#include "overlay/view.h"

/* Caches the rules that have been read so far, for one view. Initialize it with zeros. */
struct view_ignore {
    struct map folders;
};

/* Blocks. Returns 1 if the file or a folder above it is ignored, 0 if not, or -1. */
int view_ignores(struct view_ignore *cache, const struct view *view, struct blobs *blobs,
                 const char *path, struct error *err);
void view_ignore_release(struct view_ignore *cache);
