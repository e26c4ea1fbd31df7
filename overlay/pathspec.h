/* Paths chosen on the command line, as git reads them: files, folders, globs in which `*` also
 * matches a slash, ":/PATH" from the top, and ":!PATH" to leave out. */
#pragma once
#include "overlay/tree.h"

struct pathspec {
    struct list words;  /* none: every path */
    const char *folder; /* absolute: where the paths of the changes start */
    const char *top;    /* absolute: where ":/" starts */
    struct list starts; /* absolute: a word starts at the first of these from which it matches */
};

/* Sets *chosen to the entries that the words name. A word that names none is an error. */
int pathspec_select(const struct pathspec *spec, struct tree *changes, struct tree **chosen,
                    struct error *err);
void pathspec_release(struct pathspec *spec);
