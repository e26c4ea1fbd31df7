/* Stays with a batch that a server runs. Each round asks which of its jobs are queued or running,
 * and downloads the files of the others. Every step can be repeated, so after an outage the round
 * simply starts again. */
#include <poll.h>

#include "base/clock.h"
#include "base/path.h"
#include "cli/batch/batch.h"
#include "cli/batch/results.h"
#include "cli/client/http/internal.h"

/* The list of a large batch is long, so the client rests this many times as long as it took. */
#define REST_FACTOR 10
#define MAX_REST_S 5

bool http_failure_ends_batch(struct client *client, const struct error *err)
{
    const struct http_client *http = http_client_of(client);
    return err->kind == ERR_CANCELLED || http->status == 401 || outage_is_the_cause(http, err);
}

/* Sets the line's result, and downloads its files unless the folder already has that result. */
static int download(struct batch *b, struct batch_line *line, struct client_job *job,
                    struct error *err)
{
    /* In the folder, a job goes by its line's id. */
    json_set_string(job->state, "id", line->id);
    cJSON *result = client_job_result(job);
    batch_line_read_result(line, b->client->out);
    char *written = xstrdup(line->result);
    batch_line_set_result(line, result);
    bool is_written = streq(written, line->result);
    cJSON_Delete(result);
    free(written);
    string_set(&line->model, json_string(job->state, "model", ""));
    line->is_priced = json_get(json_get(job->state, "usage"), "usd") != NULL;
    if (is_written)
        return 0;
    char *folder = path_join(b->client->out, line->id);
    int exported = client_job_export(job, folder, err);
    free(folder);
    if (exported < 0 && http_failure_ends_batch(b->client, err))
        return -1;
    if (exported < 0) {
        b->has_unwritten = true;
        batch_say(b, line, "its files were not written", err->cause);
    }
    b->worked++;
    batch_say_result(b, line, job->state);
    return 0;
}

/* What is wrong with one job, such as that it was removed, does not stop the others. */
static int give_up(struct batch *b, struct batch_line *line, struct error *err)
{
    if (http_failure_ends_batch(b->client, err))
        return -1;
    char *reason = error_text(err);
    batch_line_set_status(line, err->kind == ERR_UNAVAILABLE ? JOB_QUEUED : JOB_FAILED, reason);
    batch_say(b, line, job_status_name(line->status), reason);
    free(reason);
    return 0;
}

static int collect(struct batch *b, struct batch_line *line, struct error *err)
{
    struct client_job job = {.client = b->client,
                             .name = client_batch_job_name(b->client, b->name, line->id)};
    int result = client_job_call(&job, OP_GET_JOB, NULL, err);
    bool is_active = result == 0 && job_status_is_active(client_job_status(&job));
    if (result < 0)
        result = give_up(b, line, err);
    else if (!is_active)
        result = download(b, line, &job, err);
    if (result == 0 && !is_active)
        line->stage = LINE_FINISHED;
    client_job_release(&job);
    return result;
}

struct round {
    size_t submitted, queued; /* lines that the server still has, and those of them that wait */
    size_t unsubmitted;
    size_t collected; /* since lines were last submitted */
    double rest_s;
};

static int update_line(struct batch *b, struct batch_line *line, const cJSON *active,
                       struct round *round, struct error *err)
{
    if (line->stage == LINE_SUBMITTED && active) {
        bool waits = job_status_get(active) == JOB_QUEUED;
        batch_line_set_status(line, waits ? JOB_QUEUED : JOB_RUNNING, NULL);
        round->queued += waits;
    } else if (line->stage == LINE_SUBMITTED) {
        if (collect(b, line, err) < 0)
            return -1;
        round->collected++;
        batch_tick(b);
    }
    round->submitted += line->stage == LINE_SUBMITTED;
    round->unsubmitted += line->stage == LINE_TO_SUBMIT;
    return 0;
}

static int run_round(struct batch *b, struct round *round, struct error *err)
{
    double began = clock_steady();
    cJSON *reply = batch_fetch(b, true, err), *job;
    struct map active = {0};
    int result = reply ? 0 : -1;
    *round = (struct round){.collected = round->collected,
                            .rest_s = MIN((clock_steady() - began) * REST_FACTOR, MAX_REST_S)};
    cJSON_ArrayForEach(job, json_get(reply, "jobs"))
        map_put(&active, json_string(job, "id", ""), job);
    for (size_t i = 0; result == 0 && i < b->file.count; i++)
        result =
            update_line(b, &b->file.lines[i], map_get(&active, b->file.lines[i].id), round, err);
    map_release(&active, NULL);
    cJSON_Delete(reply);
    /* Lines that were over the user's quota get another chance once the queue has nearly drained.
     */
    if (result == 0 && round->unsubmitted && round->collected && round->queued < (size_t)b->slots) {
        round->collected = 0;
        round->submitted += round->unsubmitted;
        result = batch_submit(b, err);
    }
    return result;
}

static int follow(struct batch *b, struct error *err)
{
    const struct http_client *http = http_client_of(b->client);
    struct outage outage = {0};
    struct round round = {0};
    while (!*http->cancelled) {
        if (run_round(b, &round, err) < 0) {
            if (outage_wait_and_retry(&outage, http, err))
                continue;
            return err->kind == ERR_CANCELLED ? 0 : -1;
        }
        if (!round.submitted)
            break;
        outage = (struct outage){0};
        batch_tick(b);
        poll(NULL, 0, (int)(MAX(round.rest_s, BATCH_TICK_S) * 1000));
    }
    return 0;
}

int http_attend_batch(struct client *client, struct batch *batch, struct error *err)
{
    console_open(&client->context.console, NULL);
    int result = follow(batch, err);
    console_close(&client->context.console);
    return result;
}
