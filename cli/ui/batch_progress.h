/* What a person sees of a batch: a line while it runs, and a table at its end. */
#pragma once
#include "cli/batch/batch.h"

struct batch_tally {
    size_t jobs, done, failed, parked, running, queued;
    double usd;
    bool priced;
    size_t trials, graded;
    double reward_sum;
};

struct batch_tally batch_tally(const struct batch_file *file);
/* The time left is estimated from `worked` jobs having taken `seconds`. */
void batch_progress_line(struct buf *out, const struct batch_tally *tally, size_t worked,
                         double seconds);
void batch_print_table(const struct batch *batch);
/* Says what is to be done about the jobs that have not ended, if there are any. */
void batch_print_waiting(const struct batch *batch, FILE *to);
void batch_print_json(const struct batch_file *file);
