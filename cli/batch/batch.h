/* A batch as the command sees it: its settings, its lines, and its folder of results. The service
 * stores the lines as jobs. The client's transport then stays with them (client_attend_batch), and
 * reports each change through the functions here. */
#pragma once
#include "cli/batch/file.h"
#include "cli/client/client.h"

#define BATCH_NAME_DIGITS 8
/* How often a transport calls batch_tick. */
#define BATCH_TICK_S 0.25

struct batch {
    struct client *client; /* its `out` is the batch's folder */
    char name[BATCH_NAME_DIGITS + 1];
    bool made_folder;
    bool regrades; /* its chosen trials are only graded again */
    int lock;      /* on the folder */
    double slots;
    double usd;        /* 0 to keep the batch's limit, if it has one */
    struct list retry; /* the statuses of the jobs that are to start again */
    cJSON *defaults;   /* parameters for the lines that do not set them */
    struct batch_file file;

    double began, next_tick, next_save;
    size_t worked;      /* jobs that have run and stopped since the command began */
    bool is_saving;     /* a worker is writing the lists of results */
    bool has_unwritten; /* some job's files could not be written */
};

/* Reads the flags. Close the batch in any case. */
int batch_init(struct batch *b, struct client *client, struct error *err);
/* Call it once `file` has its lines. */
int batch_lock_folder(struct batch *b, struct error *err);
/* Submits the lines, stays with them until they stop or a signal comes, and saves the results. */
int batch_run(struct batch *b, struct error *err);
void batch_close(struct batch *b);

/* After a refusal: removes the folder, if this run made it and the service has stored nothing. */
void batch_remove_unused_folder(struct batch *b);

/* Submits the lines that are LINE_TO_SUBMIT. Those that a quota keeps out stay so. */
int batch_submit(struct batch *b, struct error *err);
/* Returns the service's description of the batch, or NULL, and updates the batch's cost. */
cJSON *batch_fetch(struct batch *b, bool only_active, struct error *err);
/* Gives each line the status that its job has now, or the result that an earlier run has left.
 * Without --only, removes the unstarted jobs whose lines are no longer in the file. */
int batch_load_statuses(struct batch *b, struct error *err);

/* Prints one line of progress about a job. `detail` may be NULL. */
void batch_say(struct batch *b, const struct batch_line *line, const char *what,
               const char *detail);
/* Says how a job has stopped. */
void batch_say_result(struct batch *b, const struct batch_line *line, const cJSON *result);
/* Redraws the progress and saves the results, if it is time. If the loop is running, a worker saves
 * them, and its reply on batch_results_topic must be passed to batch_on_saved. */
void batch_tick(struct batch *b);
void batch_on_saved(struct batch *b, const struct error *err);
/* Writes results.jsonl and, except for trials, predictions.jsonl. It blocks. */
int batch_save(struct batch *b, struct error *err);
