#include "cli/foreground.h"

static int resume(struct session *session, const char *key, struct error *err)
{
    cJSON *summary = foreground_prepare(session, key, false, err);
    if (summary && !summary_has_ended(summary)) {
        cJSON_Delete(summary);
        summary = foreground_prepare(session, key, true, err);
    }
    struct job_order *order = summary ? foreground_order(session, key, err) : NULL;
    order = order ? foreground_run(session, order, false, err) : NULL;
    int code = order
                   ? foreground_report(session, order, json_string(summary, "project", NULL), false)
                   : -1;
    cJSON_Delete(summary);
    return code;
}

static int run(const struct arguments *arguments, struct error *err)
{
    return session_with_job(arguments, resume, err);
}

static const struct flag flags[] = {
    {"--out", "DIR", "where its files go (default: where they went before)"}, {0}};

const struct command resume_command = {
    "resume", "JOB", "Go on with a job that was parked or cut off", 1, 1, flags, .run = run};
