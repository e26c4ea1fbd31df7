/* An overlay is a set of changed files together with their old versions. It is what a job produces,
 * and what overlay.zip contains. */
#pragma once
#include "overlay/view.h"

#define OVERLAY_FORMAT 1
#define OVERLAY_MANIFEST ".reins/overlay.json"
#define OVERLAY_BEFORE ".reins/before/"
#define OVERLAY_STAGE ".reins-apply"

struct overlay {
    struct tree *before; /* has only the paths that existed */
    struct tree *after;  /* has every changed path */
    /* A plain zip has no manifest and no old versions, so its files simply add or replace. */
    bool plain;
    bool keeps_modes;    /* a plain zip without executable bits: replaced files keep theirs */
    struct list folders; /* a plain zip's folders, some of which may be empty */
    /* The folder that the paths are relative to, from the top of the repository. "" at the top, and
     * NULL if unknown. */
    char *prefix;
    /* Each follow-up to a job yields a new overlay on the same base, called a round. These are the
     * digests of the earlier rounds, oldest first. */
    struct list rounds;
    cJSON *notes; /* a receipt's data, or hints for the delivery checks */
};

/* Returns true for a path that is reserved for the zip's metadata or for `apply`. */
bool overlay_reserves(const char *path);
/* Returns the view's changes as an overlay. Changes to reserved paths are listed in `left_out`
 * instead, which may be NULL. */
struct overlay overlay_of_view(const struct view *view, struct list *left_out);
/* Returns the overlay that turns the tree `old` into the tree `new`. */
struct overlay overlay_between(struct tree *old, struct tree *new, struct list *left_out);
/* Returns a hash of the changes. The prefix and the rounds do not affect it. */
struct hash_text overlay_digest(const struct overlay *overlay);
/* Returns the digests of the earlier rounds, followed by the overlay's own. */
struct list overlay_history(const struct overlay *overlay);
/* Makes the paths relative to `prefix`, which is the overlay's own prefix or a folder above it. */
void overlay_widen(struct overlay *overlay, const char *prefix);
bool overlay_changes_folder(const struct overlay *overlay, const char *folder);
/* Returns "add", "modify" or "delete". */
const char *overlay_op(const struct overlay *overlay, const struct entry *after);
cJSON *overlay_manifest(const struct overlay *overlay);
int overlay_check_limits(size_t files, uint64_t bytes, struct error *err);
void overlay_release(struct overlay *overlay);
