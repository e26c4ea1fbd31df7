/* Writes the history of one commit into a folder of the history cache. */
#pragma once
#include "overlay/git.h"

#define HISTORY_PACK "pack-base.pack"
#define HISTORY_INDEX "pack-base.idx"
#define HISTORY_PROMISOR "pack-base.promisor"

enum history_outcome {
    HISTORY_PACKED,
    HISTORY_HIDDEN,    /* it has held a hidden path */
    HISTORY_TOO_LARGE, /* over 1 GiB */
};

struct history_pack {
    struct git git;
    const char *commit;
    const char *path; /* of the repository in the project, to which `hide` is relative */
    const char *hide;
    bool is_shallow;
    const char *folder; /* empty and locked */
    int folder_fd;
};

/* Blocks. Returns a history_outcome or -1. The files are complete only with HISTORY_PACKED. */
int history_pack_write(const struct history_pack *pack, struct error *err);
