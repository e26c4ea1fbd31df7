/* Tests whether the store can be written, for /healthz and `reins check`. Both functions block, and
 * leave nothing behind. */
#pragma once
#include "store/store.h"

/* The folder must take a new file, and its disk must have some space. */
int probe_folder(const char *folder, struct error *err);
int probe_database(struct store *store, struct error *err);
/* Returns the bytes that are free on the folder's disk, or INFINITY if it has no fixed size. */
double probe_free_bytes(const char *folder);
