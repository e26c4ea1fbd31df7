#include "cli/job_flags.h"
#include "cli/remote/attend.h"
#include "cli/remote/job.h"
#include "cli/ui/follow_job.h"

static int resume(struct session *session, const char *key, struct error *err)
{
    cJSON *summary = foreground_prepare(session, key, false, err);
    if (summary && !summary_has_ended(summary)) {
        cJSON_Delete(summary);
        summary = foreground_prepare(session, key, true, err);
    }
    struct job_request *order = summary ? foreground_order(session, key, err) : NULL;
    order = order ? foreground_run(session, order, false, err) : NULL;
    int code = order ? foreground_report(session->arguments, order,
                                         json_string(summary, "project", NULL), false)
                     : -1;
    cJSON_Delete(summary);
    return code;
}

static int run(const struct arguments *arguments, struct error *err)
{
    return session_with_job(arguments, resume, err);
}

static int resume_remotely(struct remote_job *job, struct error *err)
{
    char *out;
    int64_t seq = remote_job_seq(job);
    bool goes_on = !summary_has_ended(job->now);
    int code = spec_take_out(job->arguments, &out, err);
    if (code == 0 && streq(remote_job_status(job), "parked"))
        code = remote_job_post(job, "/resume", NULL, err);
    if (code == 0)
        code = remote_attend(job, seq, goes_on, out, err);
    free(out);
    return code;
}

static int remote(struct client *client, const struct arguments *arguments, struct error *err)
{
    return remote_with_job(client, arguments, resume_remotely, err);
}

static const struct flag flags[] = {
    {"--out", "DIR", "where its files go (default: where they went before)"}, {0}};

const struct command resume_command = {
    "resume",   "JOB",           "Go on with a job that was parked or cut off", 1, 1, flags,
    .run = run, .remote = remote};
