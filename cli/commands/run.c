#include "cli/job_flags.h"
#include "cli/ui/follow_job.h"
#include "store/job/spec.h"

static int check_flags(const struct arguments *arguments, struct error *err)
{
    static const char *const project_flags[] = {"-C", "--repo", "--project", "--after"};
    if (client_check_server_flag(arguments->client, "--detach", err) < 0 ||
        client_check_server_flag(arguments->client, "--share", err) < 0)
        return -1;
    if (flag_text(arguments, "--detach") &&
        (flag_text(arguments, "--out") || flag_text(arguments, "--apply")))
        return error_set(err, ERR_USAGE, "Give them to `reins wait`, which collects the job.",
                         "--out and --apply cannot be used with --detach");
    size_t projects = 0;
    for (size_t i = 0; i < COUNT(project_flags); i++)
        projects += flag_text(arguments, project_flags[i]) != NULL;
    if (projects > 1 || (flag_text(arguments, "--after") && flag_text(arguments, "--ref")))
        return error_set(err, ERR_USAGE, "Give one of -C, --repo, --project and --after.",
                         "the project is named twice");
    return 0;
}

static int add_project(cJSON *params, const struct arguments *arguments, struct error *err)
{
    const char *folder = flag_text(arguments, "-C"), *after = flag_text(arguments, "--after");
    if (folder)
        json_set_string(params, "folder", folder);
    json_set_string(params, "default_folder", ".");
    flag_to_param(arguments, "--repo", params);
    flag_to_param(arguments, "--ref", params);
    flag_to_param(arguments, "--project", params);
    if (flag_text(arguments, "--include"))
        json_set_strings(params, "include", flag_list(arguments, "--include"));
    json_set_bool(params, "needs_folder", flag_text(arguments, "--apply"));
    if (!after)
        return 0;
    char *name = client_find_job(arguments->client, after, err);
    json_set_string(params, "after", name);
    free(name);
    return json_get(params, "after") ? 0 : -1;
}

static int add_params(cJSON *params, const struct arguments *arguments, struct error *err)
{
    char *task = job_flags_read_text(arguments->words.items[0], "task", err);
    double tries = 1;
    if (!task)
        return -1;
    json_set_string(params, "task", task);
    free(task);
    if (flag_number(arguments, "--tries", true, MAX_TRIES, &tries, err) < 0)
        return -1;
    if (tries > 1)
        json_set_number(params, "tries", tries);
    flag_to_param(arguments, "--share", params);
    if (job_flags_add_settings(params, arguments, err) < 0 ||
        job_flags_add_usd(params, arguments, err) < 0 ||
        job_flags_add_preferences(params, arguments, err) < 0)
        return -1;
    return add_project(params, arguments, err);
}

static int detach(const struct client_job *job)
{
    cJSON *result = client_job_result(job);
    if (wants_json(job->client->arguments))
        print_json(result);
    else
        puts(job->name);
    cJSON_Delete(result);
    return EXIT_DONE;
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
    return flag_text(arguments, "--detach") ? detach(job) : follow_job(job, ATTEND_RUN, err);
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
    {"--include", "GLOB", "give the job these ignored or withheld files; may be repeated"},
    {"--repo", "URL", "use a repository as the project; owner/name means GitHub"},
    {"--ref", "REF", "the branch, tag or commit to start from (default: the default branch)"},
    {"--project", "NAME", "use a project from the config, or from the server"},
    {"--after", "JOB", "start from the project and the changes of a job that has ended"},
    {"--tries", "N", "make N attempts side by side, and keep the first whose check passes"},
    {"--agent", "NAME", "an agent from the config"},
    {"--model", "NAME", "a model from the config; if that has none, the vendor's name for one"},
    EFFORT_FLAG,
    {"--usd", "N", "the most that the job may cost (default: 20)"},
    {"--id", "ID", "the job's id; using it again resumes the job, or prints its result"},
    {"--out", "DIR", "where overlay.zip, changes.patch, result.json and trajectory.json go"},
    {"--apply", NULL, "apply the overlay to the project if the job is done"},
    {"--vm", "NAME", "a VM from the config, or local"},
    {"--mount", "DIR", "show a folder in the local box, read-only; may be repeated"},
    {"--allow", "HOST", "let the VM reach this host; may be repeated"},
    {"--setup", "CMD", "run this on each new VM first"},
    {"--check", "CMD", "this must pass on a clean copy before the job is done"},
    {"--detach", NULL, "leave the job to the server, and print its id"},
    {"--share", "GROUP", "let this group see the job on the server"},
    {0}};

const struct command run_command = {
    "run", "TASK", "Run one job; a TASK of - is read from stdin", 1, 1, flags, run, USES_SERVICE};
