#include "cli/chat/chat.h"

#include "cli/changes/job_changes.h"
#include "cli/job_flags.h"

/* A job that exists keeps the project and the settings that it was started with. */
static int check_attach_flags(const struct arguments *arguments, struct error *err)
{
    static const char *const for_new_jobs[] = {
        "--repo", "--ref",   "--project", "--after", "--tries", "--include", "--agent", "--effort",
        "--vm",   "--mount", "--allow",   "--setup", "--check", "--id",      "--share"};
    for (size_t i = 0; i < COUNT(for_new_jobs); i++)
        if (flag_text(arguments, for_new_jobs[i]))
            return error_set(err, ERR_USAGE, "Leave it out, or start a new job.",
                             "%s cannot be used with a job that exists", for_new_jobs[i]);
    return 0;
}

/* A mistake in a flag should not wait for the first message. */
static int check_new_job_flags(const struct arguments *arguments, struct error *err)
{
    cJSON *params = cJSON_CreateObject();
    bool is_valid = client_check_server_flag(arguments->client, "--share", err) == 0 &&
                    job_flags_check_project(arguments, err) == 0 &&
                    job_flags_add_new_job(params, arguments, err) == 0;
    cJSON_Delete(params);
    return is_valid ? 0 : -1;
}

static char *find_job(const struct arguments *arguments, struct error *err)
{
    const char *word = arguments_word(arguments, 0);
    if (check_attach_flags(arguments, err) < 0)
        return NULL;
    if (word && flag_text(arguments, "--continue")) {
        error_fill(err, ERR_USAGE, "Leave out one of them.",
                   "--continue cannot be used with a JOB");
        return NULL;
    }
    return word ? client_find_job(arguments->client, word, err)
                : job_changes_find_newest(arguments->client, err);
}

static int run(const struct arguments *arguments, struct error *err)
{
    if (chat_check_terminal(err) < 0 || check_new_job_flags(arguments, err) < 0)
        return -1;
    bool attaches = arguments->words.count || flag_text(arguments, "--continue");
    char *job = attaches ? find_job(arguments, err) : NULL;
    context_close(&arguments->client->context);
    int code = attaches && !job ? -1 : chat_run(arguments, job, err);
    free(job);
    return code;
}

static const struct flag flags[] = {
    {"--continue", NULL, "attach to this project's newest job"},
    {"-C", "DIR", "the project's folder (default: this repository, starting in this folder)"},
    {"--repo", "URL", "use a repository as the project; owner/name means GitHub"},
    {"--ref", "REF", "the branch, tag or commit to start from (default: the default branch)"},
    {"--project", "NAME", "use a project from the config, or from the server"},
    {"--after", "JOB", "start from the project and the changes of a job that has ended"},
    {"--tries", "N", "make N attempts side by side, and keep the first whose check passes"},
    NEW_JOB_FLAGS,
    {"--plan", NULL, "start in plan mode"},
    {"--id", "ID", "the new job's id"},
    {"--out", "DIR", "where overlay.zip, changes.patch, result.json and trajectory.json go"},
    {"--apply", NULL, "apply the changes after each turn that ends as done"},
    {"--share", "GROUP", "let this group see the job on the server"},
    {0}};

const struct command chat_command = {
    "chat", "[JOB]",     "Work with an agent in a conversation, or attach to a job", 0, 1, flags,
    run,    USES_SERVICE};
