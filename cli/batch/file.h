/* Reads all of a batch's file before anything runs. Only the fields that a job needs are taken from
 * a line, so the answers in a benchmark's lines go no further. */
#pragma once
#include "base/json.h"
#include "base/map.h"
#include "store/job_status.h"

enum line_stage {
    LINE_FINISHED,  /* this command has nothing more to do with it */
    LINE_TO_SUBMIT, /* the service does not have it yet */
    LINE_SUBMITTED, /* its job has not stopped, or its files have not been collected */
};

struct batch_line {
    size_t number;
    char *id;
    char *params;   /* for OP_SUBMIT_BATCH, as JSON, until the line is submitted */
    bool is_chosen; /* by --only */
    bool has_job;   /* when the command began */
    enum line_stage stage;
    enum job_status status;
    char *result; /* as in result.json, or NULL if there is none yet */
    char *reason; /* for the status, if there is no result; may be NULL */
    char *model;
    bool is_priced;
    char *trial;   /* for a trial: the members of JSON that results.jsonl adds to its result */
    double reward; /* of a trial, if `has_reward` */
    bool has_reward;
};

struct batch_file {
    char *folder; /* that the lines' paths are relative to */
    struct batch_line *lines;
    size_t count;
    struct map by_id;
    double usd; /* what the batch has cost, including jobs that are gone or have no line */
};

/* For a command whose lines have more fields. */
struct batch_file_extension {
    const char *properties; /* their schemas, as the text of a JSON object */
    /* Gets each line as it was written, and the parameters that a batch takes from it. */
    int (*take)(void *context, const cJSON *item, const cJSON *params, struct error *err);
    void *context;
};

/* `only` has the patterns that choose lines. If it is empty, all are chosen. `extension` may be
 * NULL. */
int batch_file_read(struct batch_file *file, const char *path, const struct list *only,
                    const struct batch_file_extension *extension, struct error *err);
/* Adds a line with a new id. Without `params` it is not chosen. */
struct batch_line *batch_file_add(struct batch_file *file, const char *id, const cJSON *params);
/* Returns NULL if no line has this id. */
struct batch_line *batch_file_find(const struct batch_file *file, const char *id);
void batch_file_release(struct batch_file *file);
