/* A batch's results.jsonl and predictions.jsonl. */
#pragma once
#include "cli/batch/file.h"

/* A copy of what the files need, so that a worker can write them while the batch goes on. */
struct batch_results {
    char *folder;
    struct list ids, models, lines;
};

extern const struct topic batch_results_writing;

struct batch_results *batch_results_gather(const struct batch_file *file, const char *folder);
/* Blocks, as a work function. Each file appears whole. */
int batch_results_write(void *results, const atomic_bool *cancelled, struct error *err);
/* Gives a line its status and its result; NULL for `result` makes one from the status and `reason`.
 */
void batch_line_settle(struct batch_line *line, const cJSON *result, const char *status,
                       const char *reason);
/* Takes the result that an earlier run left in the folder, if there is one. */
void batch_line_recall(struct batch_line *line, const char *folder);
