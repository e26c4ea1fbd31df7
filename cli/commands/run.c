#include "cli/image_flags.h"
#include "cli/job_flags.h"
#include "cli/rubric_flags.h"
#include "cli/ui/follow_job.h"
#include "cli/ui/job_report.h"

static int check_flags(const struct arguments *arguments, struct error *err)
{
    if (client_check_server_flag(arguments->client, "--detach", err) < 0 ||
        client_check_server_flag(arguments->client, "--share", err) < 0)
        return -1;
    if (flag_text(arguments, "--detach") &&
        (flag_text(arguments, "--out") || flag_text(arguments, "--apply")))
        return error_set(err, ERR_USAGE, "Give them to `reins wait`, which collects the job.",
                         "--out and --apply cannot be used with --detach");
    return job_flags_check_project(arguments, err);
}

static int add_params(cJSON *params, const struct arguments *arguments, struct error *err)
{
    char *task = job_flags_read_text(arguments->words.items[0], "task", err);
    if (!task)
        return -1;
    json_set_string(params, "task", task);
    free(task);
    if (image_flags_add(params, arguments, err) < 0 || rubric_flags_add(params, arguments, err) < 0)
        return -1;
    return job_flags_add_new_job(params, arguments, err);
}

static int submit(struct client_job *job, struct error *err)
{
    const struct arguments *arguments = job->client->arguments;
    cJSON *params = cJSON_CreateObject();
    json_set_string(params, "id", job->name);
    if (add_params(params, arguments, err) < 0) {
        cJSON_Delete(params);
        return -1;
    }
    if (client_job_call(job, OP_SUBMIT, params, err) < 0)
        return -1;
    return flag_text(arguments, "--detach") ? job_report_print_name(job)
                                            : follow_job(job, ATTEND_RUN, err);
}

static int run(const struct arguments *arguments, struct error *err)
{
    if (check_flags(arguments, err) < 0)
        return -1;
    struct client_job job = {.client = arguments->client, .name = job_flags_id(arguments, err)};
    int code = job.name ? submit(&job, err) : -1;
    client_job_release(&job);
    return code;
}

static const struct flag flags[] = {
    {"-C", "DIR", "the project's folder (default: this repository, starting in this folder)"},
    {"--repo", "URL", "use a repository as the project; owner/name means GitHub"},
    {"--ref", "REF", "the branch, tag or commit to start from (default: the default branch)"},
    {"--project", "NAME", "use a project from the config, or from the server"},
    {"--after", "JOB", "start from the project and the changes of a job that has ended"},
    {"--tries", "N", "make N attempts side by side, and keep the first whose check passes"},
    IMAGE_FLAG,
    NEW_JOB_FLAGS,
    RUBRIC_FLAGS,
    {"--plan", NULL, "plan mode: look at the project and make a plan, but change nothing"},
    {"--id", "ID", "the job's id; using it again resumes the job, or prints its result"},
    {"--out", "DIR", "where overlay.zip, changes.patch, result.json and trajectory.json go"},
    {"--apply", NULL, "apply the overlay to the project if the job is done"},
    {"--detach", NULL, "leave the job to the server, and print its id"},
    {"--share", "GROUP", "let this group see the job on the server"},
    {0}};

const struct command run_command = {
    "run", "TASK", "Run one job; a TASK of - is read from stdin", 1, 1, flags, run, USES_SERVICE};
