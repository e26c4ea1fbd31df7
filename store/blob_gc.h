/* Garbage collection of blobs, by mark (blob_marks.h) and sweep. These functions block. They are
 * safe while jobs run, and hold the write lock only for short batches. */
#pragma once
#include "store/store.h"

struct blob_gc_result {
    int64_t blobs, bytes;
    bool postponed; /* it stopped early, because a snapshot in progress may rely on any blob */
};

/* Deletes every blob that is not live. */
int blob_gc_run(struct store *store, struct blob_gc_result *gc, struct error *err);
/* The same for those that have not been written for some minutes. */
int blob_gc_unused(struct store *store, const atomic_bool *cancelled, struct blob_gc_result *gc,
                   struct error *err);
/* Considers only the blobs of an erased memory file. `written` maps each one's hash, in hex, to a
 * double: the last time that the file had this content. */
int blob_gc_erased(struct store *store, const struct map *written, struct blob_gc_result *gc,
                   struct error *err);
/* Removes the remains of deleted rows from the search index and from the database's files. Other
 * writers wait for it, so no request may cause it. */
int store_scrub(struct store *store, struct error *err);
/* Returns the folder of the snapshots' stat caches, which are valid until a blob is deleted. */
char *store_scans_folder(struct store *store, struct error *err);
