/* Writes the history of one commit into a folder of the history cache. */
#pragma once
#include "overlay/git/run.h"
#include "overlay/tree.h"
#include "overlay/withhold.h"

#define HISTORY_PACK "pack-base.pack"
#define HISTORY_INDEX "pack-base.idx"
#define HISTORY_PROMISOR "pack-base.promisor"
#define HISTORY_TREES_PACK "pack-trees.pack"
#define HISTORY_TREES_INDEX "pack-trees.idx"
/* These two files stay in the cache, and are not sent to the sandbox. */
#define HISTORY_PARTIAL "partial"
#define HISTORY_VERDICTS "verdicts"

enum history_outcome {
    HISTORY_PACKED,
    HISTORY_HIDDEN,         /* some commit has a hidden path */
    HISTORY_TOO_LARGE,      /* over 1 GiB */
    HISTORY_SECRET_MESSAGE, /* a commit or tag message has a known secret */
};

struct history_pack {
    struct git git;
    const char *commit;
    /* The repository's path in the project. The `hide` patterns start at the project. */
    const char *path;
    const char *hide;
    const struct list *withheld;
    const struct tree *base;
    struct secret_finder secrets;
    const char *stat_cache_folder;
    bool is_shallow;
    int64_t shallow_time;
    const char *folder; /* the cache folder to write to; empty and locked */
    int folder_fd;
};

/* Blocks. Returns a history_outcome or -1. The files are complete only with HISTORY_PACKED. */
int history_pack_write(const struct history_pack *pack, struct error *err);

/* The rest is internal to the history_*.c files. */
struct history_objects {
    struct buf tips;    /* the ids of the commit and its tags, one per line */
    struct buf listing; /* "ID" or "ID NAME" for each object that is present */
    bool is_partial;    /* a partial clone that lacks some objects */
};

/* Adds the id at the start of each line of `listing` to `ids`, one per line. */
void history_add_ids(struct buf *ids, const struct buf *listing);
int history_write_file(const struct history_pack *pack, const char *name, const struct buf *text,
                       struct error *err);
