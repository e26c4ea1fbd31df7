/* The host's cache of base files, named by their hashes. Nothing in it is trusted: a job gets
 * copies, and they are checked against their hashes before use. */
#pragma once
#include "base/buf.h"

/* Opens the cached file, or gives -1 and remembers that the file at `path` is worth keeping. */
int cache_take_offer(const char *path, const char *hex, size_t size);
/* Sets $OFFERED before the script, and gives a bit for each offer: whether the cache had it. */
void cache_end_offers(char **script, struct buf *had);
/* Copies a file that has arrived into the cache, if it was offered. */
void cache_keep(const char *path);
/* Drops the offers of a connection that has ended. */
void cache_reset(void);
/* For good, before the job's own code runs. */
void cache_close(void);
