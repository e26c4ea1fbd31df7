#include "cli/ui/follow_job.h"

#include <unistd.h>

#include "base/path.h"
#include "cli/changes/apply_overlay.h"
#include "cli/changes/destination.h"
#include "cli/ui/approval_prompt.h"
#include "cli/ui/job_report.h"
#include "overlay/archive.h"

static bool is_answered_elsewhere(const struct approval_prompt *prompt)
{
    return client_job_is_answered(prompt->context, json_string(prompt->approval, "id", ""));
}

static bool send_answer(struct client_job *job, const struct approval_prompt *prompt)
{
    struct error err;
    cJSON *params = cJSON_CreateObject();
    json_set_string(params, "id", json_string(prompt->approval, "id", ""));
    json_set_string(params, "reason", prompt->reason);
    enum operation operation = prompt->outcome == PROMPT_APPROVED ? OP_APPROVE : OP_DENY;
    if (client_job_call(job, operation, params, &err) == 0)
        return true;
    print_error(&err);
    return false;
}

/* Returns whether the call that the job waits on has got an answer, here or elsewhere. */
static bool ask_for_approval(struct client_job *job)
{
    struct context *context = &job->client->context;
    struct approval_prompt prompt = {.approval = json_get(job->result, "approval"),
                                     .is_answered = is_answered_elsewhere,
                                     .context = job};
    /* A question or a plan is for the session that is attached. */
    if (!prompt.approval || json_get(prompt.approval, "kind") || context->signal ||
        !approval_prompt_is_possible())
        return false;
    context_run_blocking(context, approval_prompt_ask, &prompt);
    bool is_answered = prompt.outcome != PROMPT_UNANSWERED;
    if (prompt.outcome == PROMPT_APPROVED || prompt.outcome == PROMPT_DENIED)
        is_answered = send_answer(job, &prompt);
    free(prompt.reason);
    return is_answered && !context->signal;
}

/* `run` and `send` have just given the job its folder, but `wait` may be typed anywhere. */
static char *choose_destination(const struct arguments *arguments, const struct overlay *overlay,
                                const char *project, struct error *err)
{
    const char *prefix = overlay->prefix;
    if (destination_has_repos(overlay))
        return destination_of_repos(arguments, overlay, err);
    if (project && arguments->command != &wait_command && !flag_text(arguments, "-C"))
        return xstrdup(project);
    return destination_of_job(arguments, &(struct job_origin){.prefix = prefix, .project = project},
                              err);
}

/* Returns the exit code, with `err` filled unless that is 0. */
static int apply_result(struct client_job *job, const char *project, struct error *err)
{
    const struct arguments *arguments = job->client->arguments;
    struct overlay overlay;
    struct memory_blobs pool;
    char *zip = path_join(job->folder, "overlay.zip"), *folder = NULL;
    applying_learn_secrets(&job->client->context, json_string(job->state, "config", NULL));
    memory_blobs_init(&pool);
    if (archive_read(zip, &overlay, &pool, err) == 0)
        folder = choose_destination(arguments, &overlay, project, err);
    struct applying applying = {.arguments = arguments,
                                .overlay = &overlay,
                                .pool = &pool,
                                .folder = folder,
                                .job_id = json_string(job->result, "id", NULL),
                                .job_name = job->name};
    int code = folder ? applying_after_job(&applying, err) : EXIT_FAILED;
    overlay_release(&overlay);
    memory_blobs_release(&pool);
    free(folder);
    free(zip);
    return code;
}

static int conclude(struct client_job *job)
{
    char *project = client_job_project(job);
    bool applies = flag_text(job->client->arguments, "--apply") && !job->unwritten &&
                   job_status_get(job->result) == JOB_DONE;
    struct error err;
    int failure = applies ? apply_result(job, project, &err) : 0;
    int code = job_report_print(job, project, applies && !failure);
    if (failure)
        print_error(&err);
    free(project);
    return failure ? failure : code;
}

static int report_steered(const struct client_job *job, struct error *err)
{
    const struct arguments *arguments = job->client->arguments;
    if (flag_text(arguments, "--apply"))
        return error_set(err, ERR_UNAVAILABLE, "It has the message. Use `reins wait --apply`.",
                         "another process runs the job %s, so nothing was applied", job->name);
    if (wants_json(arguments))
        print_json(job->state);
    else
        print_text(stdout,
                   "The job %s has the message, and the model gets it after the current turn.\n",
                   job->name);
    return EXIT_DONE;
}

int follow_job(struct client_job *job, enum attendance why, struct error *err)
{
    int has_stopped = client_job_attend(job, why, err);
    if (has_stopped == 0)
        return report_steered(job, err);
    while (has_stopped > 0 && ask_for_approval(job)) {
        job->did_work = true;
        has_stopped = client_job_attend(job, ATTEND_RUN, err);
    }
    if (has_stopped < 0 || client_job_collect(job, err) < 0)
        return -1;
    return conclude(job);
}
