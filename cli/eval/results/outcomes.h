/* The figures in results.jsonl. The texts stay in the file, so that memory is small. */
#pragma once
#include <stdio.h>

#include "cli/eval/results/causes.h"

/* How one trial went. */
struct outcome {
    char *id;
    size_t run, task; /* indexes in `runs` and `tasks` */
    int64_t sample;
    double reward, usd; /* NAN if null or unknown */
    double input, cached, output, seconds, grader_seconds;
    bool is_estimated;         /* its tokens and cost */
    const struct cause *cause; /* NULL if it passed */
    off_t offset;              /* of its line */
    size_t line_size;
};

struct outcomes {
    struct outcome *items; /* sorted by run, task and sample */
    size_t count;
    cJSON *runs;       /* the caller's, and then any others that the file has */
    struct list tasks; /* in the file's order */
    struct causes causes;
    FILE *file;
};

/* Release `outcomes` even if this fails. */
int outcomes_read(struct outcomes *outcomes, const char *out, const cJSON *runs, struct error *err);
/* Reads a trial's whole line again. Returns NULL if that fails. */
cJSON *outcomes_line(const struct outcomes *outcomes, const struct outcome *outcome);
void outcomes_release(struct outcomes *outcomes);
