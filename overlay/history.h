/* The history up to a base, as the files of a .git folder: the objects and the tags that lead to
 * one commit, and nothing else of the repository. */
#pragma once
#include <stdatomic.h>

#include "base/error.h"
#include "base/list.h"

struct history_file {
    char *name; /* below .git */
    int fd;
};

struct history {
    struct history_file *files;
    size_t count;
};

/* Blocks. Gives no files where the history cannot be had, is too large, or has ever held a path
 * that `hide` matches. Packs are kept in `cache` for the next job. */
void history_open(struct history *history, const char *repository, const char *commit,
                  const char *hide, const char *cache, const atomic_bool *cancelled);
void history_release(struct history *history);
