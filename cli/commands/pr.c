#include "base/text.h"
#include "cli/client/job.h"

static void print_line(FILE *file, const char *label, const char *text)
{
    struct buf line = {0};
    text_one_line(&line, text ? text : "", 2000);
    print_text(file, "%s%s\n", label, buf_text(&line));
    buf_release(&line);
}

static void print_url(const cJSON *result)
{
    const cJSON *pull, *pulls = json_get(result, "pull_requests");
    if (!pulls)
        print_line(stdout, "", json_string(result, "pr_url", ""));
    cJSON_ArrayForEach(pull, pulls)
        if (json_get(pull, "url"))
            print_line(stdout, "", json_string(pull, "url", ""));
}

/* The exit status is that of publishing, whatever happens here. */
static void refresh_files(struct client_job *job)
{
    enum error_kind refusal = job->client->refusal;
    client_job_refresh_files(job);
    job->client->refusal = refusal;
}

static int publish(struct client_job *job, struct error *err)
{
    const struct arguments *arguments = job->client->arguments;
    cJSON *params = cJSON_CreateObject(), *warning;
    flag_to_param(arguments, "--branch", params);
    flag_to_param(arguments, "--base", params);
    flag_to_param(arguments, "--title", params);
    if (flag_text(arguments, "--draft"))
        json_set_bool(params, "draft", true);
    if (flag_text(arguments, "--append"))
        json_set_bool(params, "append", true);
    bool is_done = client_job_status(job) == JOB_DONE;
    int result = client_job_call(job, OP_PUBLISH, params, err);
    if (is_done) /* a failure may have published a part */
        refresh_files(job);
    if (result < 0)
        return -1;
    cJSON_ArrayForEach(warning, json_get(job->state, "warnings"))
        print_line(stderr, "reins: warning: ", warning->valuestring);
    return client_print(job->client, client_job_result(job), print_url);
}

static int run(const struct arguments *arguments, struct error *err)
{
    if (arguments->client->server && flag_text(arguments, "--branch"))
        return error_set(err, ERR_USAGE, "Use an agent whose \"publish\" names it.",
                         "on a server, only the config chooses the branch");
    return client_with_job(arguments->client, publish, err);
}

static const struct flag flags[] = {
    {"--branch", "NAME", "the branch to push (default: the agent's, or reins/JOB)"},
    {"--base", "NAME", "the branch to merge into (default: the job's --ref, or the default one)"},
    {"--title", "TEXT", "the title (default: the task's first line)"},
    {"--draft", NULL, "open it as a draft"},
    {"--append", NULL, "from now on, add commits to the branch and take in others' pushes"},
    {0}};

const struct command pr_command = {
    "pr", "JOB",       "Push a job's changes as a branch, and open a pull request", 1, 1, flags,
    run,  USES_SERVICE};
