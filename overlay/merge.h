/* Three-way merges of files and of overlays. */
#pragma once
#include "overlay/overlay.h"

/* Merges what `ours` and `theirs` each did to `ancestor`; any of them may be absent.
 * A hunk that `ours` has already is not repeated.
 * Returns 0 and the result, 1 for a conflict, or -1. A merged content is put in `blobs`. */
int merge_entry(struct blobs *blobs, const struct entry *ancestor, const struct entry *ours,
                const struct entry *theirs, struct entry *result, struct error *err);
/* After a conflict: the text with conflict markers. Returns 1 unless both sides are text files. */
int merge_with_markers(struct blobs *blobs, const struct entry *ancestor, const struct entry *ours,
                       const struct entry *theirs, struct entry *result, struct error *err);
/* As merge_entry for one change of an overlay, against what is there now. */
int merge_change(struct blobs *blobs, const struct overlay *overlay, const struct entry *change,
                 const struct entry *current, struct entry *result, struct error *err);
/* What of an overlay can be laid over a view that may have moved on, and the paths of the rest. */
int merge_what_fits(const struct view *view, const struct overlay *overlay, struct blobs *blobs,
                    struct tree **delta, struct list *conflicts, struct error *err);
/* Lays an overlay over a view that may have moved on. ERR_CONFLICT leaves the view as it was. */
int merge_into_view(struct view *view, const struct overlay *overlay, struct blobs *blobs,
                    struct error *err);
/* Adds `next` to `sum`. It may have been made beside `sum`, or on top of it. */
int merge_overlays(struct overlay *sum, const struct overlay *next, struct blobs *blobs,
                   struct error *err);
int merge_conflict_error(const struct list *paths, struct error *err);
