/* Matches the paths given on the command line as git does: files, folders, globs in which `*` also
 * matches a slash, ":/PATH" for a path from the top, and ":!PATH" to exclude. */
#pragma once
#include "overlay/tree.h"

struct pathspec {
    struct list words;  /* the arguments; an empty list selects every path */
    const char *folder; /* the absolute folder that the changes are relative to */
    const char *top;    /* the absolute folder that ":/" stands for */
    /* Absolute folders. A word is relative to the first of them from which it matches anything. */
    struct list starts;
};

/* Sets *chosen to the entries that the words match. A word that matches nothing is an error. */
int pathspec_select(const struct pathspec *spec, struct tree *changes, struct tree **chosen,
                    struct error *err);
void pathspec_release(struct pathspec *spec);
