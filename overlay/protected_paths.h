/* Keeps changes to protected and hidden paths out of the overlay, whichever tool made them. */
#pragma once
#include "overlay/view.h"

struct guarded {
    struct tree *kept, *refused;
};

/* Splits what `changes` would really do to the view. Each text has rules, one a line. */
struct guarded protected_paths_split(const struct view *view, const struct tree *changes,
                                     const char *protect, const char *hide);
void guarded_release(struct guarded *guarded);
