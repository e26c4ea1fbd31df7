#include <poll.h>
#include <stdio.h>

#include "base/clock.h"
#include "cli/mail.h"
#include "cli/remote/job.h"
#include "cli/ui/follow_job.h"
#include "store/job/summary.h"

#define TIMEOUT_S 120
#define POLL_MS 100

static void tell(const struct arguments *arguments, const char *id, const cJSON *summary)
{
    const char *status = json_string(summary, "status", "gone");
    if (wants_json(arguments))
        print_json(summary);
    else if (streq(status, "cancelled"))
        print_text(stdout, "The job %s is cancelled, and its work so far is kept.\n", id);
    else
        print_text(stdout, "The job %s had ended already: %s.\n", id, status);
}

static int cancel(struct session *session, const char *key, struct error *err)
{
    struct store *store = session->services.store;
    struct job_request *order = NULL;
    cJSON *summary = NULL;
    int code = store_summary(store, key, &summary, err);
    if (code == 0 && !summary_has_ended(summary)) {
        cJSON_Delete(summary);
        summary = NULL;
        code = mail_deliver(session, key, NULL, INBOX_CANCEL, "", &order, err) < 0
                   ? -1
                   : store_summary(store, key, &summary, err);
    }
    if (code == 0)
        tell(session->arguments, job_id_of(key), summary);
    foreground_free(order);
    cJSON_Delete(summary);
    return code;
}

static int run(const struct arguments *arguments, struct error *err)
{
    return session_with_job(arguments, cancel, err);
}

static int cancel_remotely(struct remote_job *job, struct error *err)
{
    if (!summary_has_ended(job->now) && remote_job_post(job, "/cancel", NULL, err) < 0)
        return -1;
    for (double deadline = clock_steady() + TIMEOUT_S; !summary_has_ended(job->now);) {
        if (clock_steady() > deadline)
            return error_set(err, ERR_UNAVAILABLE, "The request is kept; see `reins show` later.",
                             "the server has not cancelled the job in %d s", TIMEOUT_S);
        poll(NULL, 0, POLL_MS);
        if (remote_job_refresh(job, err) < 0)
            return -1;
    }
    tell(job->arguments, job->name, job->now);
    return EXIT_DONE;
}

static int remote(struct client *client, const struct arguments *arguments, struct error *err)
{
    return remote_with_job(client, arguments, cancel_remotely, err);
}

const struct command cancel_command = {
    "cancel",   "JOB",           "End a job, kill its command, and keep its work", 1, 1, NULL,
    .run = run, .remote = remote};
