#include "cli/ui/follow_job.h"

static int resume(struct client_job *job, struct error *err)
{
    job->seen = client_job_seq(job);
    job->did_work = !job_status_is_final(client_job_status(job));
    if (client_make_out(job->client, err) < 0 || client_job_call(job, OP_RESUME, NULL, err) < 0)
        return -1;
    return follow_job(job, ATTEND_RUN, err);
}

static int run(const struct arguments *arguments, struct error *err)
{
    return client_with_job(arguments->client, resume, err);
}

static const struct flag flags[] = {
    {"--out", "DIR", "where its files go (default: where they went before)"}, {0}};

const struct command resume_command = {
    "resume", "JOB", "Resume a job that was parked or interrupted", 1, 1, flags, run, USES_SERVICE};
