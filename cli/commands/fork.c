#include "cli/job_flags.h"
#include "cli/ui/follow_job.h"
#include "cli/ui/job_report.h"

static int add_params(cJSON *params, struct client *client, struct error *err)
{
    const struct arguments *arguments = client->arguments;
    double turn = 0;
    if (flag_number(arguments, "--turn", true, 1e9, &turn, err) < 0 ||
        job_flags_add_preferences(params, arguments, err) < 0)
        return -1;
    if (turn)
        json_set_number(params, "turn", turn);
    if (arguments->words.count > 1) {
        char *text = job_flags_read_text(arguments->words.items[1], "message", err);
        if (!text)
            return -1;
        json_set_string(params, "text", text);
        free(text);
    }
    return client_make_out(client, err);
}

/* Afterwards `job` is the new one. */
static int make_fork(struct client_job *job, const char *id, struct error *err)
{
    cJSON *params = cJSON_CreateObject();
    json_set_string(params, "id", id);
    if (add_params(params, job->client, err) < 0) {
        cJSON_Delete(params);
        return -1;
    }
    if (client_job_call(job, OP_FORK, params, err) < 0)
        return -1;
    string_set(&job->name, id);
    job->seen = client_job_seq(job);
    return 0;
}

static int fork_from(struct client_job *job, struct error *err)
{
    char *id = job_flags_id(job->client->arguments, err);
    int result = id ? make_fork(job, id, err) : -1;
    free(id);
    if (result < 0)
        return -1;
    if (job->client->arguments->words.count > 1)
        return follow_job(job, ATTEND_RUN, err);
    if (job->client->out)
        client_job_refresh_files(job);
    return job_report_print_name(job);
}

static int run(const struct arguments *arguments, struct error *err)
{
    return client_with_job(arguments->client, fork_from, err);
}

static const struct flag flags[] = {
    {"--turn", "N", "the last turn to keep, from 1 (default: all that have finished)"},
    EFFORT_FLAG,
    {"--id", "ID", "the new job's id"},
    {"--out", "DIR", "where its files go"},
    {0}};

const struct command fork_command = {"fork",
                                     "JOB [TEXT]",
                                     "Start a new job from the conversation and files after a "
                                     "turn; without TEXT, it waits for `send`",
                                     1,
                                     2,
                                     flags,
                                     run,
                                     USES_SERVICE};
