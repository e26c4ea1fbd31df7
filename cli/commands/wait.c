/* This command never runs the job, so a job that nobody runs is reported as parked. */
#include "cli/ui/follow_job.h"

static int wait_for(struct client_job *job, struct error *err)
{
    if (client_make_out(job->client, err) < 0)
        return -1;
    return follow_job(job, ATTEND_WATCH, err);
}

static int run(const struct arguments *arguments, struct error *err)
{
    return client_with_job(arguments->client, wait_for, err);
}

static const struct flag flags[] = {
    {"--out", "DIR", "where its files go"},
    {"--apply", NULL, "apply the overlay to the project if the job is done"},
    {"-C", "DIR", "the project's folder, for --apply (default: where the files came from)"},
    {0}};

const struct command wait_command = {
    "wait", "JOB", "Wait for a job, and collect its result", 1, 1, flags, run, USES_SERVICE};
