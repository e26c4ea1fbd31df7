#include "cli/changes/rebase.h"
#include "cli/image_flags.h"
#include "cli/job_flags.h"
#include "cli/rubric_flags.h"
#include "cli/ui/follow_job.h"

static int add_params(cJSON *params, struct client_job *job, struct error *err)
{
    const struct arguments *arguments = job->client->arguments;
    char *text = job_flags_read_text(arguments->words.items[1], "message", err);
    if (!text)
        return -1;
    json_set_string(params, "text", text);
    free(text);
    flag_to_param(arguments, "--model", params);
    const char *mode = flag_text(arguments, "--mode");
    if (mode)
        job_flags_add_mode(params, mode);
    if (image_flags_add(params, arguments, err) < 0 ||
        rubric_flags_add(params, arguments, err) < 0 ||
        job_flags_add_usd(params, arguments, err) < 0 || client_make_out(job->client, err) < 0)
        return -1;
    if (flag_text(arguments, "--apply") || flag_text(arguments, "-C"))
        return rebase_add_params(params, job, err);
    return 0;
}

static int send_to(struct client_job *job, struct error *err)
{
    cJSON *params = cJSON_CreateObject();
    if (add_params(params, job, err) < 0) {
        cJSON_Delete(params);
        return -1;
    }
    job->seen = client_job_seq(job);
    if (client_job_call(job, OP_SEND, params, err) < 0)
        return -1;
    return follow_job(job, ATTEND_MESSAGE, err);
}

static int run(const struct arguments *arguments, struct error *err)
{
    return client_with_job(arguments->client, send_to, err);
}

static const struct flag flags[] = {
    {"--out", "DIR", "where its files go, if it is not running elsewhere"},
    {"--apply", NULL,
     "continue on the job's folder as it is now, and apply the result if it is done"},
    {"-C", "DIR", "continue on this folder as it is now"},
    IMAGE_FLAG,
    RUBRIC_FLAGS,
    {"--model", "NAME", "continue with this model from now on"},
    {"--usd", "N", "the most that the job may cost in total, from its start"},
    {"--mode", "MODE", "plan: change nothing from now on; work: leave plan mode"},
    {0}};

const struct command send_command = {
    "send", "JOB TEXT",  "Steer a running job, or continue one that has ended", 2, 2, flags,
    run,    USES_SERVICE};
