#include <stdio.h>

#include "actors/job/result.h"
#include "cli/foreground.h"
#include "cli/mail.h"
#include "cli/spec.h"

static int send_to(struct session *session, const char *key, struct error *err)
{
    struct job_order *order = NULL;
    cJSON *summary = NULL;
    char *text = spec_read_text(session->arguments->words.items[1], "message", err);
    int code = text ? mail_deliver(session, key, "send", text, &order, err) : -1;
    if (code == 0)
        code = store_summary(session->services.store, key, &summary, err);
    if (order)
        code = foreground_report(session, order, json_string(summary, "project", NULL), false);
    else if (code == 0 && wants_json(session->arguments))
        print_json(summary);
    else if (code == 0)
        printf("The job %s has the message, and the model gets it after the current turn.\n",
               job_id_of(key));
    cJSON_Delete(summary);
    free(text);
    return code;
}

static int run(const struct arguments *arguments, struct error *err)
{
    return session_with_job(arguments, send_to, err);
}

static const struct flag flags[] = {
    {"--out", "DIR", "where its files go, if it is not running elsewhere"}, {0}};

const struct command send_command = {
    "send", "JOB TEXT", "Steer a running job, or go on with one that has ended", 2, 2,
    flags,  .run = run};
