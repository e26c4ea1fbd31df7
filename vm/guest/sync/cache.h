/* A cache of base files on an ssh host, named by their hashes. Before it uploads files, the server
 * "offers" their hashes, and then sends only the misses. The cache is not trusted: a job gets
 * copies, which are checked against their hashes before use. */
#pragma once
#include "base/buf.h"

/* Handles an offer. Returns a descriptor of the cached file, or -1 on a miss. The hash is
 * remembered for cache_store. */
int cache_handle_offer(const char *path, const char *hex, size_t size);
/* Prefixes the script with an assignment to $OFFERED (see CALL_VERIFY), and sets `hits` to a bitmap
 * with one bit per offer. */
void cache_end_offers(char **script, struct buf *hits);
/* Copies a file that has just been received into the cache, if its hash was offered. */
void cache_store(const char *path);
/* Forgets the offers of a connection that has closed. */
void cache_reset(void);
/* Closes the cache permanently. Call it before any of the job's own code runs. */
void cache_close(void);
