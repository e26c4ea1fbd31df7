/* `approve` and `deny`. */
#include "cli/client/job.h"
#include "cli/ui/approval_prompt.h"
#include "cli/ui/job_report.h"

static void report(const struct client_job *job, const cJSON *approval, const char *verdict)
{
    const struct arguments *arguments = job->client->arguments;
    if (wants_json(arguments)) {
        cJSON *result = cJSON_CreateObject();
        json_set(result, verdict, cJSON_Duplicate(approval, true));
        print_json(result);
        cJSON_Delete(result);
        return;
    }
    /* A server's job is queued by its answer. Any other job has to be resumed. */
    bool is_queued = job_status_is_active(client_job_status(job));
    struct buf out = {0};
    approval_show(&out, approval);
    buf_printf(&out, "It is %s.\n%s", verdict, is_queued ? "To wait:      " : "To resume:    ");
    job_report_add_command(&out, arguments, is_queued ? "wait" : "resume", job->name);
    print_buf(&out);
}

static int answer(struct client_job *job, struct error *err)
{
    const struct arguments *arguments = job->client->arguments;
    bool approves = arguments->command == &approve_command;
    if (client_job_load_result(job, err) < 0)
        return -1;
    /* The answer names the call that is shown, in case another has taken its place meanwhile. */
    cJSON *approval = cJSON_Duplicate(json_get(job->state, "approval"), true);
    cJSON *params = cJSON_CreateObject();
    const char *id = flag_text(arguments, "--call");
    json_set_string(params, "id", id ? id : json_string(approval, "id", NULL));
    json_set_string(params, "reason", arguments_word(arguments, 1));
    int code = client_job_call(job, approves ? OP_APPROVE : OP_DENY, params, err);
    if (code == 0)
        report(job, approval, approves ? "approved" : "denied");
    cJSON_Delete(approval);
    return code;
}

static int run(const struct arguments *arguments, struct error *err)
{
    return client_with_job(arguments->client, answer, err);
}

static const struct flag flags[] = {
    {"--call", "ID", "answer only if this call is the one that waits; `reins show` has its id"},
    {0}};

const struct command approve_command = {
    "approve",
    "JOB [ANSWER]",
    "Allow the call that a job waits on, or answer its question",
    1,
    2,
    flags,
    run,
    USES_SERVICE};
const struct command deny_command = {
    "deny", "JOB [REASON]", "Refuse the call that a job waits on", 1, 2, flags, run, USES_SERVICE};
