/* Turns SWE-bench rows into tasks. grader.py is their grader. */
#pragma once
#include "cli/eval/tasks.h"

struct swebench_rows {
    struct client *client;
    cJSON *package;      /* found at the first row */
    const char *modules; /* its sources, as JSON text */
    size_t unused_images;
};

/* Completes a task that has the "params" of its line. */
int swebench_rows_take(struct swebench_rows *rows, cJSON *task, const cJSON *row,
                       struct error *err);
/* Releases `rows`. If all were read, it first warns of the images that are not used. */
void swebench_rows_finish(struct swebench_rows *rows, bool were_read);
