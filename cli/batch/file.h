/* Reads a batch's file, all of it, before anything runs. Only the fields that a job needs are
 * taken from a line, so the answers in a benchmark's lines go no further. */
#pragma once
#include "cli/context.h"

struct batch_line {
    size_t number;
    char *id, *clone_url;
    cJSON *spec;
    bool chosen, priced;
    char *status, *result; /* the second is its line in results.jsonl */
    char *model;
    double usd;
};

struct batch_file {
    struct batch_line *lines;
    size_t count;
};

/* For a server, `me` is its reply to /v1/me. */
int batch_file_read(struct batch_file *file, struct context *context, const cJSON *me,
                    struct error *err);
void batch_file_release(struct batch_file *file);
