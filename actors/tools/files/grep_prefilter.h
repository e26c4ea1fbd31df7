/* Loads files in batches, and keeps only those that a pattern may match. A large batch is split
 * between two threads. */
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

/* Returns true when the batch is full. The entry must outlive the batch. */
bool prefilter_add(struct prefilter *prefilter, const struct entry *entry);
/* Loads and decodes the batch's files, and frees the content of those that cannot match. */
int prefilter_run(struct prefilter *prefilter, struct error *err);
void prefilter_clear(struct prefilter *prefilter);
