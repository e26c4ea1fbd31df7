/* Three-way merges of files and of overlays. */
#pragma once
#include "overlay/overlay.h"

/* Merges the changes that `ours` and `theirs` each made to `ancestor`; any of the three may be
 * absent. A hunk that `ours` already has is not repeated. Returns 0 and sets `result`, 1 for a
 * conflict, or -1. Merged content is stored in `blobs`. */
int merge_entry(struct blobs *blobs, const struct entry *ancestor, const struct entry *ours,
                const struct entry *theirs, struct entry *result, struct error *err);
/* Like merge_entry, but writes conflict markers into the result. Returns 1 if that is not possible,
 * as when a side is not a text file. */
int merge_with_markers(struct blobs *blobs, const struct entry *ancestor, const struct entry *ours,
                       const struct entry *theirs, struct entry *result, struct error *err);
/* Like merge_entry, for one change of an overlay and the file that is at its path now. */
int merge_change(struct blobs *blobs, const struct overlay *overlay, const struct entry *change,
                 const struct entry *current, struct entry *result, struct error *err);
/* Merges an overlay with a view that may have changed since the overlay was made. Sets *delta to
 * the changes that merge, and adds the paths of the others to `conflicts`. */
int merge_partially(const struct view *view, const struct overlay *overlay, struct blobs *blobs,
                    struct tree **delta, struct list *conflicts, struct error *err);
/* Merges a whole overlay into a view. After ERR_CONFLICT the view is unchanged. */
int merge_into_view(struct view *view, const struct overlay *overlay, struct blobs *blobs,
                    struct error *err);
/* Merges `next` into `sum`. `next` may have been made from the same base as `sum`, or on top of
 * it. */
int merge_overlays(struct overlay *sum, const struct overlay *next, struct blobs *blobs,
                   struct error *err);
/* Fills `err` with an ERR_CONFLICT that names the paths. Returns -1. */
int merge_conflict_error(const struct list *paths, struct error *err);
