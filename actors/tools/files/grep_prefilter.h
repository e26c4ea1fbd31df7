/* Reads many files and keeps those in which a pattern may match. The store is asked for a batch at
 * a time, and a full batch is shared with a second thread. */
#pragma once
#include "actors/tools/files/grep_pattern.h"
#include "overlay/tree.h"

#define PREFILTER_FILES 512

struct prefilter {
    struct blobs *blobs;
    const struct pattern *pattern; /* NULL keeps every file */
    const char *paths[PREFILTER_FILES];
    struct blob files[PREFILTER_FILES];
    size_t count, bytes;
};

/* True once it is full. The entry must outlive the batch. */
bool prefilter_add(struct prefilter *prefilter, const struct entry *entry);
/* Leaves a content only in the files that are kept, and decodes it. */
int prefilter_shake(struct prefilter *prefilter, struct error *err);
void prefilter_empty(struct prefilter *prefilter);
