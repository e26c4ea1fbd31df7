/* What git knows about a folder: which files it tracks, and what it ignores beyond .gitignore. */
#pragma once
#include "base/ignore.h"
#include "base/map.h"

struct checkout {
    bool in_git;
    char *prefix;         /* the folder's path from the top of the work tree; "" at the top */
    char *commit;         /* NULL before the first commit */
    struct map tracked;   /* from the top: every tracked file, and every folder above one */
    struct ignore ignore; /* global and per-repository rules, and those of the folders above */
    char *warning;
};

/* `folder` is absolute. With `climb`, a repository above it counts too. */
void checkout_read(struct checkout *checkout, const char *folder, bool climb);
void checkout_release(struct checkout *checkout);
