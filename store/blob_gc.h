/* Frees the blobs that no job's log leads to. */
#pragma once
#include "store/store.h"

struct swept {
    int64_t blobs, bytes;
    bool put_off; /* a job is taking its base, and may count on any blob that is there */
};

/* Blocks. It is safe beside running jobs. */
int store_sweep(struct store *store, struct swept *swept, struct error *err);
/* The same for the blobs of an erased file only. `written` has each one's hash in hex, and a
 * double: when the file last had it. */
int store_sweep_erased(struct store *store, const struct map *written, struct swept *swept,
                       struct error *err);
/* Clears what is left of deleted rows from the search index and the database's files. */
int store_scrub(struct store *store, struct error *err);
/* Where snapshots remember what they read, until a sweep frees a blob. */
char *store_scans_folder(struct store *store, struct error *err);
