/* What earlier scans of one shown folder found, by a checksum of what they looked at. */
#pragma once
#include "base/map.h"
#include "base/strlist.h"

struct scan_cache {
    char *path;
    struct map earlier; /* checksums to lists of findings */
    struct buf next;    /* the file's new content */
    bool has_changed;
};

void scan_cache_open(struct scan_cache *cache, const char *state, const char *folder);
/* Adds the findings under this checksum to `found`. False if there is no such entry. */
bool scan_cache_get(struct scan_cache *cache, uint64_t key, struct list *found);
/* Stores the findings from index `first` on. */
void scan_cache_put(struct scan_cache *cache, uint64_t key, const struct list *found, size_t first);
/* With `saves`, the entries that were used or added replace the file's. */
void scan_cache_close(struct scan_cache *cache, bool saves);
