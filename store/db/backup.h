/* Makes a consistent copy of an SQLite store while other processes keep writing to it. */
#pragma once
#include "base/error.h"

/* Returns the path of the SQLite store in a state folder, or NULL if there is none. */
char *backup_source(const char *folder, struct error *err);

/* Atomically writes a new file that only its owner can read. The store is not migrated first, so
 * the version of reins that wrote it can read the copy. Blocks. */
int backup_write(const char *folder, const char *path, int64_t *bytes, struct error *err);
