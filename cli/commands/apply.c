#include "cli/changes/apply_overlay.h"
#include "cli/changes/branch.h"
#include "cli/changes/job_changes.h"
#include "cli/context.h"

static int check_flags(const struct arguments *arguments, struct error *err)
{
    if (flag_text(arguments, "--branch") &&
        (flag_text(arguments, "--markers") || flag_text(arguments, "--again")))
        return error_set(err, ERR_USAGE, "Leave them out; a branch always gets the whole change.",
                         "--markers and --again cannot be used with --branch");
    if (flag_text(arguments, "--branch") && flag_text(arguments, "--preview"))
        return error_set(err, ERR_USAGE, "`reins diff` shows what a branch would get.",
                         "--preview cannot be used with --branch");
    return 0;
}

static int check_stopped(const struct job_changes *changes, struct error *err)
{
    const char *status = json_string(changes->job, "status", "");
    if (!job_status_is_active(job_status_get(changes->job)))
        return 0;
    error_fill(err, ERR_USAGE, NULL, "the job %s is still %s", changes->name, status);
    if (job_status_get(changes->job) == JOB_QUEUED && !json_get(changes->job, "owner"))
        error_remedy(err,
                     "If its batch has stopped, run the batch again. While the batch runs, "
                     "`reins wait %s --apply` applies it once it is done.",
                     changes->name);
    else
        error_remedy(err, "`reins wait %s --apply` applies it once it is done.", changes->name);
    return -1;
}

static int check_expected(const struct job_changes *changes, const char *digest, struct error *err)
{
    if (!digest || streq(digest, overlay_digest(&changes->overlay).text))
        return 0;
    return error_set(err, ERR_USAGE, "Nothing was changed. Look at them again.",
                     "the changes of the job %s are no longer those of the preview", changes->name);
}

static void warn_unless_done(const struct job_changes *changes)
{
    const char *status = json_string(changes->job, "status", "");
    struct error warning;
    error_fill(&warning, ERR_NONE, NULL,
               "warning: the status of the job %s is %s, so its work may be unfinished",
               changes->name, status);
    if (job_status_get(changes->job) != JOB_DONE)
        print_error(&warning);
}

static int apply_changes(struct job_changes *changes, const struct arguments *arguments,
                         struct error *err)
{
    if (check_stopped(changes, err) < 0 ||
        check_expected(changes, flag_text(arguments, "--expect"), err) < 0)
        return -1;
    warn_unless_done(changes);
    if (flag_text(arguments, "--branch"))
        return job_changes_narrow(changes, err) < 0 ? -1 : branch_create(arguments, changes, err);
    struct applying applying = {.arguments = arguments,
                                .overlay = &changes->overlay,
                                .pool = &changes->pool,
                                .folder = changes->folder,
                                .job_id = json_string(changes->job, "id", NULL),
                                .job_name = changes->name,
                                .paths = &changes->paths,
                                .has_earlier_work = changes->earlier_count > 0};
    if (applying_confine(arguments, NULL, changes->folder, err) < 0)
        return -1;
    return applying_run(&applying, err);
}

static int run(const struct arguments *arguments, struct error *err)
{
    struct context *context = &arguments->client->context;
    struct job_changes changes;
    if (check_flags(arguments, err) < 0)
        return -1;
    applying_catch_signals();
    int code = job_changes_choose(&changes, arguments->client, err);
    if (code == 0) {
        applying_learn_secrets(context, json_string(changes.job, "config", NULL));
        /* Applying confines this process to the project, so it gives up the store first. */
        context_close(context);
        code = apply_changes(&changes, arguments, err);
    }
    job_changes_release(&changes);
    return code;
}

static const struct flag flags[] = {
    {"-C", "DIR", "the project's folder (default: where the files came from)"},
    {"--check", NULL, "only find out whether it would apply"},
    {"--preview", NULL, "change nothing, and print what would change in the folder as it is now"},
    {"--expect", "DIGEST", "refuse unless the job's changes still have this digest of a preview"},
    {"--markers", NULL, "write conflicts into the files, instead of exiting with 6"},
    {"--again", NULL, "also apply what was applied before and has been undone since"},
    {"--branch", "NAME", "commit to a new local branch, and leave the files as they are"},
    {0}};

const struct command apply_command = {
    "apply", "[JOB] [PATH...]", "Apply a job's new changes; by default this project's newest job",
    0,       SIZE_MAX,          flags,
    run,     USES_SERVICE};
