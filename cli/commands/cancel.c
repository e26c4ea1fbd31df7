/* Cancels a job, or all the unfinished lines of a batch. */
#include "cli/client/job.h"

static int cancel_job(struct client_job *job, struct error *err)
{
    if (!job_status_is_final(client_job_status(job)) &&
        (client_job_call(job, OP_CANCEL, NULL, err) < 0 ||
         client_job_attend(job, ATTEND_CANCEL, err) < 0))
        return -1;
    if (wants_json(job->client->arguments))
        print_json(job->state);
    else if (client_job_status(job) == JOB_CANCELLED)
        print_text(stdout, "The job %s is cancelled, and its work so far is kept.\n", job->name);
    else
        print_text(stdout, "The job %s had ended already: %s.\n", job->name,
                   job_status_name(client_job_status(job)));
    return EXIT_DONE;
}

struct batch_cancel {
    struct client *client;
    const char *name;
    struct client_job *jobs; /* those that were unfinished */
    size_t count;
};

static void add_unfinished(struct batch_cancel *batch, const cJSON *lines, bool running)
{
    const cJSON *line;
    cJSON_ArrayForEach(line, lines) {
        enum job_status status = job_status_get(line);
        if (job_status_is_final(status) || (status == JOB_RUNNING) != running)
            continue;
        char *name = client_batch_job_name(batch->client, batch->name, json_string(line, "id", ""));
        *PUSH(batch->jobs, batch->count) =
            (struct client_job){.client = batch->client, .name = name};
    }
}

/* Every job gets its request before any is waited for, so that none keeps spending meanwhile. */
static int cancel_all(struct batch_cancel *batch, struct error *err)
{
    for (size_t i = 0; i < batch->count; i++)
        if (client_job_call(&batch->jobs[i], OP_CANCEL, NULL, err) < 0)
            return -1;
    for (size_t i = 0; i < batch->count; i++)
        if (client_job_attend(&batch->jobs[i], ATTEND_CANCEL_BATCH, err) < 0)
            return -1;
    return 0;
}

static void report_batch(const struct batch_cancel *batch)
{
    cJSON *result = cJSON_CreateObject();
    json_set_string(result, "batch", batch->name);
    cJSON *cancelled = json_set(result, "cancelled", cJSON_CreateArray());
    for (size_t i = 0; i < batch->count; i++)
        if (client_job_status(&batch->jobs[i]) == JOB_CANCELLED)
            cJSON_AddItemToArray(cancelled, cJSON_CreateString(batch->jobs[i].name));
    int count = cJSON_GetArraySize(cancelled);
    if (wants_json(batch->client->arguments))
        print_json(result);
    else if (count)
        print_text(stdout, "Cancelled %d job%s of the batch %s. The work so far is kept.\n", count,
                   count == 1 ? "" : "s", batch->name);
    else
        print_text(stdout, "Every job of the batch %s had ended already.\n", batch->name);
    cJSON_Delete(result);
}

static int cancel_batch(struct client *client, const char *name, const cJSON *lines,
                        struct error *err)
{
    struct batch_cancel batch = {.client = client, .name = name};
    /* The running jobs come last, or the slots that they free would start the queued ones. */
    add_unfinished(&batch, lines, false);
    add_unfinished(&batch, lines, true);
    int code = cancel_all(&batch, err);
    if (code == 0)
        report_batch(&batch);
    for (size_t i = 0; i < batch.count; i++)
        client_job_release(&batch.jobs[i]);
    free(batch.jobs);
    return code;
}

/* Returns 1 if a job has exactly this name. */
static int names_job(struct client *client, const char *name, struct error *err)
{
    struct client_job job = {.client = client, .name = xstrdup(name)};
    int result = client_job_call(&job, OP_GET_JOB, NULL, err);
    client_job_release(&job);
    if (result == 0)
        return 1;
    return client->refusal == ERR_NOT_FOUND ? 0 : -1;
}

/* Sets *batch to the batch that `name` means, or to NULL. A job's whole name comes before a
 * batch's, and that comes before the start of a job's name. */
static int find_batch(struct client *client, const char *name, cJSON **batch, struct error *err)
{
    struct error failure = {0};
    cJSON *params = cJSON_CreateObject();
    json_set_string(params, "name", name);
    *batch = client_call(client, OP_GET_BATCH, params, &failure);
    if (!*batch && failure.kind == ERR_USAGE) /* no batch has this name, or none could */
        return 0;
    int is_job = *batch ? names_job(client, name, &failure) : -1;
    if (is_job == 0)
        return 0;
    cJSON_Delete(*batch);
    *batch = NULL;
    if (is_job > 0)
        return 0;
    *err = failure;
    return -1;
}

static int run(const struct arguments *arguments, struct error *err)
{
    const char *name = arguments_word(arguments, 0);
    cJSON *batch;
    if (find_batch(arguments->client, name, &batch, err) < 0)
        return -1;
    if (!batch)
        return client_with_job(arguments->client, cancel_job, err);
    int code = cancel_batch(arguments->client, name, json_get(batch, "jobs"), err);
    cJSON_Delete(batch);
    return code;
}

const struct command cancel_command = {
    .name = "cancel",
    .words = "JOB|BATCH",
    .summary = "End a job or a batch's jobs, kill their commands, and keep their work",
    .min = 1,
    .max = 1,
    .run = run,
    .scope = USES_SERVICE};
