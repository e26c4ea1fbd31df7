/* A copy of an SQLite store as it was at one moment, while others go on writing to it. */
#pragma once
#include "base/error.h"

/* The path of the SQLite store in a state folder, or NULL if there is none. */
char *backup_source(const char *folder, struct error *err);

/* Writes a new file that only its owner can read, whole or not at all. The store is not brought up
 * to date first, so the reins that wrote it can read the copy. It blocks. */
int backup_write(const char *folder, const char *path, int64_t *bytes, struct error *err);
