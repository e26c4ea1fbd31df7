/* Caches the findings of earlier scans of one mounted folder. The key is a checksum of the metadata
 * of the files that were scanned. */
#pragma once
#include "base/map.h"
#include "base/strlist.h"

struct scan_cache {
    char *path;
    struct map earlier; /* maps a checksum to a list of findings */
    struct buf next;    /* the new content of the cache file */
    bool has_changed;
};

void scan_cache_open(struct scan_cache *cache, const char *state, const char *folder);
/* Appends the findings for `key` to `found`. Returns false on a cache miss. */
bool scan_cache_get(struct scan_cache *cache, uint64_t key, struct list *found);
/* Stores the findings from index `first` to the end of `found`. */
void scan_cache_put(struct scan_cache *cache, uint64_t key, const struct list *found, size_t first);
/* If `should_save` is true, replaces the cache file with the entries that were used or added. */
void scan_cache_close(struct scan_cache *cache, bool should_save);
