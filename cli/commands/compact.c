#include "cli/changes/job_changes.h"

struct outcome {
    bool waits_for_end; /* the job had ended, and will end again */
    bool is_known;
    char *error;
};

static bool note_event(void *context, const struct event *event)
{
    struct outcome *outcome = context;
    if (event->type != EVENT_COMPACT_REQUEST && event->type != EVENT_COMPACT)
        return true;
    cJSON *data = json_parse_text(event->data);
    if (json_get(data, "error") && !outcome->is_known)
        string_set(&outcome->error, json_string(data, "reason", ""));
    outcome->is_known |= json_get(data, "error") || json_get(data, "requested");
    cJSON_Delete(data);
    return !outcome->is_known || outcome->waits_for_end;
}

static int await_outcome(struct client_job *job, struct outcome *outcome, struct error *err)
{
    struct event_reader reader = {.seq = job->seen, .on_event = note_event, .context = outcome};
    if (client_job_attend(job, ATTEND_INBOX, err) < 0)
        return -1;
    reader.follows = !job->result; /* unless this process has just run it */
    if (client_job_read_events(job, &reader, err) < 0 ||
        client_job_call(job, OP_GET_JOB, NULL, err) < 0)
        return -1;
    if (outcome->error)
        return error_set(err, ERR_FAILED, "The conversation is as it was.",
                         "cannot compact the conversation: %s", outcome->error);
    if (!outcome->is_known)
        return error_set(err, ERR_UNAVAILABLE, "It is compacted when the job continues.",
                         "the job stopped before it could compact its conversation");
    return 0;
}

static int compact(struct client_job *job, struct error *err)
{
    const struct arguments *arguments = job->client->arguments;
    struct outcome outcome = {.waits_for_end = job_status_is_final(client_job_status(job))};
    cJSON *params = cJSON_CreateObject();
    if (flag_text(arguments, "--keep"))
        json_set_string(params, "text", flag_text(arguments, "--keep"));
    job->seen = client_job_seq(job);
    int result =
        client_job_call(job, OP_COMPACT, params, err) < 0 ? -1 : await_outcome(job, &outcome, err);
    free(outcome.error);
    if (result < 0)
        return -1;
    if (wants_json(arguments))
        print_json(job->state);
    else
        print_text(stdout, "The turns of the job %s are replaced by a summary.\n", job->name);
    if (outcome.waits_for_end)
        client_job_refresh_files(job);
    return EXIT_DONE;
}

static int run(const struct arguments *arguments, struct error *err)
{
    return job_changes_with_job(arguments->client, compact, err);
}

static const struct flag flags[] = {{"--keep", "TEXT", "what the summary should keep"}, {0}};

const struct command compact_command = {
    "compact", "[JOB]",     "Replace a job's turns so far with a summary, to make room",
    0,         1,           flags,
    run,       USES_SERVICE};
