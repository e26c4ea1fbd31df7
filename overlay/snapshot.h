/* Takes a project as a job's base: the files on disk, less untracked ones that git ignores. */
#pragma once
#include "base/ignore.h"
#include "overlay/tree.h"

struct snapshot_request {
    const char *folder;        /* absolute */
    const struct ignore *hide; /* NULL: nothing */
    const struct list *skip;   /* absolute paths that are ours and not the project's */
    struct blobs *blobs;       /* NULL: only hash */
    struct blobs *trees;       /* where the tree itself is kept; NULL: with the blobs */
    const char *memo_folder;   /* where scans are remembered; NULL: nowhere */
    /* NULL, or all that tells this request from others for the folder. Those that are alike in it,
     * and wait for their turn together, share one scan. */
    const char *likeness;
    const atomic_bool *cancelled;
};

struct snapshot {
    struct tree *tree;
    struct hash hash; /* of the stored tree */
    char *commit;
    bool is_top;              /* of a git work tree */
    struct list dependencies; /* ignored .venv and node_modules folders */
    struct list warnings;
};

static inline struct blobs *snapshot_trees(const struct snapshot_request *request)
{
    return request->trees ? request->trees : request->blobs;
}

int snapshot_folder(const struct snapshot_request *request, struct snapshot *snapshot,
                    struct error *err);
void snapshot_release(struct snapshot *snapshot);
