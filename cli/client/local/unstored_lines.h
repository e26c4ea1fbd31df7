/* Stores the later lines of a large batch on a worker, while its first jobs already run. */
#pragma once
#include "cli/batch/batch.h"
#include "cli/client/local/internal.h"

struct unstored_lines {
    struct batch *batch;
    const struct local_caller *caller;
    double usd;    /* the batch's stored limit */
    size_t stored; /* how many of the caller's batch_unstored have been stored since */
    bool is_storing, has_failed;
    struct error failure;
};

/* Pass each reply on this topic to unstored_lines_on_stored. */
extern const struct topic unstored_lines_topic;

/* Starts to store more lines, if any are left. */
void unstored_lines_store_more(struct unstored_lines *lines);
void unstored_lines_on_stored(struct unstored_lines *lines, const struct message *reply);
/* Returns the index in the file of the first line that is not stored, or the number of lines. */
size_t unstored_lines_first(const struct unstored_lines *lines);
