/* Frees the blobs that no job's log leads to. */
#pragma once
#include "actors/store/store.h"

struct swept {
    int64_t blobs, bytes;
    bool put_off; /* a job is taking its base, and may count on any blob that is there */
};

/* Blocks. It is safe beside running jobs. */
int store_sweep(struct store *store, struct swept *swept, struct error *err);
/* Where snapshots remember what they read, until a sweep frees a blob. */
char *store_scans_folder(struct store *store, struct error *err);
