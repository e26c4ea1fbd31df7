/* Garbage collection of blobs, by mark and sweep. A blob is live if an event, a VM record, a memory
 * or a recent upload refers to it, or if it is a chunk of a large blob that stays. These functions
 * block, and are safe while jobs run. */
#pragma once
#include "store/store.h"

struct blob_gc_result {
    int64_t blobs, bytes;
    bool postponed; /* nothing was deleted, because a snapshot in progress may rely on any blob */
};

/* Deletes every blob that is not live. */
int blob_gc_run(struct store *store, struct blob_gc_result *gc, struct error *err);
/* Considers only the blobs of an erased memory file. `written` maps each one's hash, in hex, to a
 * double: the last time that the file had this content. */
int blob_gc_erased(struct store *store, const struct map *written, struct blob_gc_result *gc,
                   struct error *err);
/* Removes the remains of deleted rows from the search index and from the database's files. */
int store_scrub(struct store *store, struct error *err);
/* Returns the folder of the snapshots' stat caches, which are valid until a blob is deleted. */
char *store_scans_folder(struct store *store, struct error *err);
