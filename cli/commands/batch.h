/* What a batch that runs here has in common with one that runs on a server. */
#pragma once
#include "cli/batch/file.h"

#define BATCH_NAME_DIGITS 8
#define BATCH_SAVE_EVERY_S 10

struct batch {
    struct context context;
    struct batch_file file;
    struct list retry;
    char *out, name[BATCH_NAME_DIGITS + 1];
    int lock;
    double slots, usd, began, saved;
    actor_id scheduler, budget, subscription;
    struct map asked_for; /* the lines that the scheduler has, by key */
    size_t next, asked, worked;
    bool saving, stopped, unwritten;
};

/* Reads the flags and the file, and claims --out. `me` is as for batch_file_read. */
int batch_open(struct batch *b, const struct arguments *arguments, const cJSON *me,
               struct error *err);
void batch_close(struct batch *b);

/* The error for a line whose id has run as another job. */
int batch_refuse_line(const struct batch_line *line, struct error *err);
/* One line of progress about one job. `detail` may be NULL. */
void batch_say(struct batch *b, const char *id, const char *what, const char *detail);
/* Redraws the tally on a terminal; elsewhere it is printed when it `is_due`. */
void batch_show_progress(struct batch *b, bool is_due);
/* Blocks, to write results.jsonl and predictions.jsonl. */
int batch_save(struct batch *b, struct error *err);
/* Saves and prints the results, and gives the exit code. */
int batch_conclude(struct batch *b, struct error *err);
