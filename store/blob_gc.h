/* Garbage collection of blobs, by mark and sweep. A blob is live if an event, a VM record, a memory
 * or a recent upload refers to it. These functions block, and are safe while jobs run. */
#pragma once
#include "store/store.h"

struct swept {
    int64_t blobs, bytes;
    bool put_off; /* nothing was deleted, because a snapshot in progress may rely on any blob */
};

/* Deletes every blob that is not live. */
int store_sweep(struct store *store, struct swept *swept, struct error *err);
/* Considers only the blobs of an erased memory file. `written` maps each one's hash, in hex, to a
 * double: the last time that the file had this content. */
int store_sweep_erased(struct store *store, const struct map *written, struct swept *swept,
                       struct error *err);
/* Removes the remains of deleted rows from the search index and from the database's files. */
int store_scrub(struct store *store, struct error *err);
/* Returns the folder of the snapshots' stat caches, which are valid until a blob is deleted. */
char *store_scans_folder(struct store *store, struct error *err);
