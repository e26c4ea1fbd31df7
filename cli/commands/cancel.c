#include "cli/client/job.h"

static int cancel(struct client_job *job, struct error *err)
{
    if (!job_status_is_final(client_job_status(job)) &&
        (client_job_call(job, OP_CANCEL, NULL, err) < 0 ||
         client_job_attend(job, ATTEND_CANCEL, err) < 0))
        return -1;
    if (wants_json(job->client->arguments))
        print_json(job->state);
    else if (client_job_status(job) == JOB_CANCELLED)
        print_text(stdout, "The job %s is cancelled, and its work so far is kept.\n", job->name);
    else
        print_text(stdout, "The job %s had ended already: %s.\n", job->name,
                   job_status_name(client_job_status(job)));
    return EXIT_DONE;
}

static int run(const struct arguments *arguments, struct error *err)
{
    return client_with_job(arguments->client, cancel, err);
}

const struct command cancel_command = {
    "cancel", "JOB",       "End a job, kill its command, and keep its work", 1, 1, NULL,
    run,      USES_SERVICE};
