#include <stdio.h>

#include "actors/job/result.h"
#include "cli/foreground.h"
#include "cli/mail.h"
#include "cli/remote/attend.h"
#include "cli/remote/job.h"
#include "cli/spec.h"

static int tell(const struct arguments *arguments, const char *id, const cJSON *summary)
{
    if (wants_json(arguments))
        print_json(summary);
    else
        printf("The job %s has the message, and the model gets it after the current turn.\n", id);
    return EXIT_DONE;
}

static int send_to(struct session *session, const char *key, struct error *err)
{
    struct job_order *order = NULL;
    cJSON *summary = NULL;
    char *text = spec_read_text(session->arguments->words.items[1], "message", err);
    int code = text ? mail_deliver(session, key, "send", text, &order, err) : -1;
    if (code == 0)
        code = store_summary(session->services.store, key, &summary, err);
    if (order)
        code = foreground_report(session->arguments, order, json_string(summary, "project", NULL),
                                 false);
    else if (code == 0)
        tell(session->arguments, job_id_of(key), summary);
    cJSON_Delete(summary);
    free(text);
    return code;
}

static int run(const struct arguments *arguments, struct error *err)
{
    return session_with_job(arguments, send_to, err);
}

static int post_message(struct remote_job *job, const char *text, struct error *err)
{
    cJSON *message = cJSON_CreateObject();
    json_set_string(message, "text", text);
    return remote_job_post(job, "/messages", message, err);
}

static int send_remotely(struct remote_job *job, struct error *err)
{
    char *out = NULL, *text = spec_read_text(job->arguments->words.items[1], "message", err);
    int64_t seq = remote_job_seq(job);
    bool steers = remote_job_is_active(job);
    int code =
        !text || spec_take_out(job->arguments, &out, err) < 0 ? -1 : post_message(job, text, err);
    if (code == 0)
        code = steers ? tell(job->arguments, job->name, job->now)
                      : remote_attend(job, seq, true, out, err);
    free(text);
    free(out);
    return code;
}

static int remote(struct client *client, const struct arguments *arguments, struct error *err)
{
    return remote_with_job(client, arguments, send_remotely, err);
}

static const struct flag flags[] = {
    {"--out", "DIR", "where its files go, if it is not running elsewhere"}, {0}};

const struct command send_command = {"send",
                                     "JOB TEXT",
                                     "Steer a running job, or go on with one that has ended",
                                     2,
                                     2,
                                     flags,
                                     .run = run,
                                     .remote = remote};
