/* Keeps changes to protected and hidden paths out of the overlay, whichever tool made them. */
#pragma once
#include "overlay/view.h"

/* The changes, divided into two trees. Either may be NULL. */
struct protected_split {
    struct tree *kept, *refused;
};

/* Finds the effective changes that `changes` would make to the view, including files that it
 * displaces, and splits them. `protect` and `hide` have patterns, one per line. */
struct protected_split protected_paths_split(const struct view *view, const struct tree *changes,
                                             const char *protect, const char *hide);
void protected_split_release(struct protected_split *split);
