/* The results of a batch's lines, and the two files that list them: results.jsonl and
 * predictions.jsonl. */
#pragma once
#include "actors/runtime/actor.h"
#include "cli/batch/file.h"

/* A copy of what the files need, so that a worker can write them while the batch runs. */
struct batch_results {
    char *folder;
    struct list ids, models, lines;
    bool has_trials; /* then there are no predictions */
};

extern const struct topic batch_results_topic;

struct batch_results *batch_results_gather(const struct batch_file *file, const char *folder);
/* Blocks, as a work function. Each file appears whole. */
int batch_results_write(void *results, const atomic_bool *cancelled, struct error *err);
/* Adds the patch in a job's folder as an object of SWE-bench's format. */
int batch_add_prediction(struct buf *out, const char *folder, const char *id, const char *model,
                         struct error *err);

/* Sets the line's result, and its status from that. */
void batch_line_set_result(struct batch_line *line, const cJSON *result);
/* For a line that has no result. `reason` may be NULL. */
void batch_line_set_status(struct batch_line *line, enum job_status status, const char *reason);
/* Sets the result that an earlier run has left in the batch's folder, if there is one. */
void batch_line_read_result(struct batch_line *line, const char *folder);
/* Returns the line's result as JSON. If it has none, one is made up from its status. */
char *batch_line_result_text(const struct batch_line *line);
